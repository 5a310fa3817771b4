// @ts-check
// What a view asks a chart to draw. A colour is any CSS colour, so "var(--ink)" follows the theme.

/** @typedef {{ color?: string, width?: number, dash?: string }} Line */
/** @typedef {{ color?: string, size?: number, symbol?: string, opacity?: number, hatched?: boolean }} Marker */

/**
 * @typedef {object} Series
 * @property {"lines" | "markers" | "lines+markers" | "bars" | "band" | "cells"} mode Bars and cells stand at whole numbers.
 * @property {number[]} x
 * @property {(number | null)[]} y A null leaves a gap.
 * @property {number[]} [base] Where each bar starts, or the lower edge of a band. `y` is measured from here.
 * @property {number[]} [z] Each cell's tint, from 0 to 1.
 * @property {string} [name] Puts the series in the legend.
 * @property {string} [follows] The name of a series with which this one is hidden.
 * @property {(at: number) => string} [tip] A point's numbers. Without this, it cannot be pointed at or clicked.
 * @property {Line} [line]
 * @property {Marker} [marker] Also the looks of a bar or a band.
 * @property {boolean} [right] Measured on the right-hand axis.
 */

/**
 * @typedef {object} Axis
 * @property {string} [title]
 * @property {number[]} [range] Its two ends. Without them, it fits the data.
 * @property {boolean} [zero] Reaches 0, whatever the data.
 * @property {boolean} [log]
 * @property {number} [unit] Ticks are multiples of this.
 * @property {boolean} [percent] It holds probabilities, so no tick lies past 100%.
 * @property {string} [suffix]
 * @property {string[]} [labels] Words for 0, 1, 2 and so on, in place of the numbers.
 * @property {boolean} [grid] On, unless it is false.
 */

/** @typedef {{ x: number, to?: number, line: Line, label?: string }} Guide An upright line, or a shaded stretch. */
/** @typedef {{ data: Series[], x: Axis, y: Axis, right?: Axis, guides?: Guide[] }} Spec */

/** @typedef {(value: number | null) => number} Scale From a value to a pixel, or NaN if it has no place. */
/** @typedef {{ left: number, right: number, top: number, bottom: number }} Box */
/** @typedef {{ series: Series, x: Scale, y: Scale }} Placed */

export {};
