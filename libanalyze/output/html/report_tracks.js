// The rows of the timeline. Each paints its canvas for a window of time and says what is at a point.
"use strict";

const themeColor = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

class Track {
  constructor(label, height) {
    this.label = label;
    this.height = height;
    this.canvas = element("canvas", { style: `height: ${height}px` });
    this.row = element("div", { class: "track" }, label, this.canvas);
  }

  static label(tag, name, detail, title = name) {
    const parts = [
      element("span", { class: "fill clip" }, name),
      element("span", { class: "muted number" }, detail),
    ];
    return element(tag, { class: "track-name", title }, ...parts);
  }

  /** `view` has `width` in pixels, and `x(time)`. */
  draw(view) {
    this.canvas.width = view.width * devicePixelRatio;
    this.canvas.height = this.height * devicePixelRatio;
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.view = view;
    this.paint(pen, view);
  }
}

/** A thread's metric, column by column, over a band that shows when the thread existed. */
class LaneTrack extends Track {
  constructor(lane) {
    const { name, detail } = data.lanes[lane];
    super(Track.label("button", name, "", `${name}, ${detail}`), data.lanes.length > 8 ? 19 : 32);
    this.lane = lane;
  }

  paint(pen, { x, start, columns, columnNs, fullColumn }) {
    const { start: born, end: ended } = data.lanes[this.lane];
    pen.fillStyle = themeColor("--hover");
    pen.fillRect(x(born), 2, Math.max(1, x(ended) - x(born)), this.height);
    pen.fillStyle = themeColor("--heat");
    columns[this.lane].forEach((value, column) => {
      if (value <= 0) return;
      const [left, right] = [column, column + 1].map((at) => Math.round(x(start + at * columnNs)));
      const height = Math.max(1, Math.min(1, value / fullColumn) * (this.height - 3));
      pen.fillRect(left, this.height - height, right - left, height);
    });
  }

  describe(time) {
    const { start, columns, columnNs, metric } = this.view;
    const { name, detail } = data.lanes[this.lane];
    const value = columns[this.lane][Math.floor((time - start) / columnNs)] ?? 0;
    const amount = `${metric.name} ${formatQuantity(value, metric.unit)}`;
    return [
      name,
      detail,
      `${amount} in ${formatQuantity(columnNs, "ns")} at ${formatQuantity(time, "ns")}`,
    ];
  }
}

/** A thread's regions, nested ones below their parents. */
class RegionTrack extends Track {
  static ROW_PIXELS = 16;
  static MOST_ROWS = 6;

  /** `regions` are in order of their start, the outer one first. */
  constructor(lane, regions) {
    const open = [];
    const placed = regions.map((region) => {
      while (open.length && open.at(-1) <= region.start) open.pop();
      return { ...region, row: Math.min(open.push(region.end), RegionTrack.MOST_ROWS) - 1 };
    });
    const rows = placed.reduce((most, { row }) => Math.max(most, row + 1), 1);
    super(Track.label("div", "↳ regions", ""), rows * RegionTrack.ROW_PIXELS + 2);
    this.lane = lane;
    this.regions = placed;
  }

  static title = ({ name, number }) => `${data.region_names[name]}#${number}`;

  paint(pen, { x, width }) {
    const [saturation, lightness, text] = ["--box-saturation", "--box-lightness", "--text"].map(
      themeColor,
    );
    pen.font = `11px ${themeColor("--mono")}`;
    const letter = pen.measureText("m").width;
    for (const region of this.regions) {
      const left = Math.max(0, x(region.start));
      const length = Math.min(width, x(region.end)) - left;
      if (length < 0) continue;
      const top = region.row * RegionTrack.ROW_PIXELS + 1;
      pen.fillStyle = `hsl(${160 + ((region.name * 47) % 140)} ${saturation} ${lightness})`;
      pen.fillRect(
        left,
        top,
        length > 3 ? length - 1 : Math.max(0.5, length),
        RegionTrack.ROW_PIXELS - 1,
      );
      const letters = Math.floor((length - 6) / letter);
      pen.fillStyle = text;
      if (letters >= 3)
        pen.fillText(RegionTrack.title(region).slice(0, letters), left + 3, top + 11);
    }
  }

  regionAt(time, y) {
    const row = Math.floor((y - 1) / RegionTrack.ROW_PIXELS);
    return this.regions.findLast(
      (region) => region.row === row && region.start <= time && time <= region.end,
    );
  }

  describe(time, y) {
    const region = this.regionAt(time, y);
    if (!region) return null;
    const [length, start] = [region.end - region.start, region.start].map((ns) =>
      formatQuantity(ns, "ns"),
    );
    return [RegionTrack.title(region), `${length} from ${start}`, region.text];
  }
}

/** A level over time, such as resident memory. */
class GaugeTrack extends Track {
  constructor(gauge) {
    const peak = Math.max(1, ...gauge.values);
    const title = `${gauge.name} of ${gauge.process}, and its peak`;
    super(Track.label("div", gauge.name, formatQuantity(peak, gauge.unit), title), 26);
    Object.assign(this, { gauge, peak });
  }

  paint(pen, { x }) {
    const { times, values } = this.gauge;
    const y = (value) => this.height - (value / this.peak) * (this.height - 4);
    // Steps, as a slope would suggest growth that nothing measured.
    times.forEach((time, at) => {
      pen.lineTo(x(time), y(values[Math.max(0, at - 1)]));
      pen.lineTo(x(time), y(values[at]));
    });
    pen.strokeStyle = themeColor("--accent");
    pen.lineWidth = 2;
    pen.stroke();
    pen.lineTo(x(times.at(-1)), this.height);
    pen.lineTo(x(times[0]), this.height);
    pen.fillStyle = themeColor("--accent-soft");
    pen.fill();
  }

  describe(time) {
    const { name, process, unit, times, values } = this.gauge;
    const at = Math.max(
      0,
      times.findLastIndex((taken) => taken <= time),
    );
    return [
      name,
      process,
      `${formatQuantity(values[at], unit)} at ${formatQuantity(times[at], "ns")}`,
    ];
  }
}

/** The labels of the marks, as far as there is room. */
class MarkTrack extends Track {
  constructor() {
    super(Track.label("div", "marks", formatQuantity(data.marks.length, "count")), 18);
  }

  paint(pen, { x, width }) {
    pen.font = `11px ${themeColor("--mono")}`;
    pen.fillStyle = themeColor("--text");
    const letter = pen.measureText("m").width;
    data.marks.forEach(({ time, label }, at) => {
      const room = (at + 1 < data.marks.length ? x(data.marks[at + 1].time) : width) - x(time);
      pen.fillRect(x(time) - 1, 2, 3, 5);
      pen.fillText(label.slice(0, Math.max(0, (room - 8) / letter)), x(time) + 5, 13);
    });
  }

  describe(time) {
    const distance = (mark) => Math.abs(mark.time - time);
    const nearest = data.marks.reduce((best, mark) =>
      distance(mark) < distance(best) ? mark : best,
    );
    return [nearest.label || "(no label)", `mark at ${formatQuantity(nearest.time, "ns")}`];
  }
}
