"""The course as static files. The real decoder and checker run here, and assets/js/site shows their answers."""
