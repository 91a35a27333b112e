// The measures of a lane, in pixels.

export const LANE_HEIGHT = 32; // as --lane in lane_list.css
export const BAR_TOP = 5;
export const BAR_HEIGHT = 23;
export const COLUMN_WIDTH = 5;

/**
 * How far below the top of the bars each track starts.
 * @param {number} level
 */
export const trackInset = (level) => Math.round(BAR_HEIGHT * [0, 0.45, 0.72][level]);
