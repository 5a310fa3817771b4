"""The course as static files. The real decoder and checker run here, once, and assets/js/site looks their answers up."""
