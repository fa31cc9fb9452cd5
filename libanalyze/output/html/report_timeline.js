// The timeline's axis, and the selection of threads and of a range of time.
"use strict";

class Timeline {
  static COLUMN_PIXELS = 3;
  /** With fewer, a column's height would show the sampling rather than the program. */
  static SAMPLES_PER_COLUMN = 16;
  static MOST_MARK_LINES = 40;
  static SLOWEST_LISTED = 20;
  static KEY_STEPS = 20;

  /** `onChange` is called when `selection`, which is as `Sums` takes it, has changed. */
  constructor(onChange) {
    this.onChange = onChange;
    this.selection = { lanes: new Set(), range: null };
    this.window = [0, data.bucket_count];
    this.tracks = data.marks.length ? [new MarkTrack()] : [];
    for (const lane of data.lanes.keys()) {
      const regions = data.regions.filter((region) => region.lane === lane);
      this.tracks.push(new LaneTrack(lane));
      if (regions.length) this.tracks.push(new RegionTrack(lane, regions));
    }
    this.tracks.push(...data.gauges.map((gauge) => new GaugeTrack(gauge)));
    byId("tracks").append(...this.tracks.map((track) => track.row));
    this.laneTracks = this.tracks.filter((track) => track instanceof LaneTrack);

    for (const track of this.tracks) this.listenToPointer(track);
    for (const { label, lane } of this.laneTracks)
      label.addEventListener("click", () => this.toggleLane(lane));
    this.listenToKeys();
    this.listSlowestRegions();
    byId("magnify").addEventListener("click", () => this.magnify());
    byId("clear-selection").addEventListener("click", () => this.clear());
    addEventListener("themechange", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(byId("tracks"));
  }

  /** A metric that has no times borrows the picture of the first one, CPU time. */
  show(metric) {
    this.drawnMetric = isTimed(metric) ? metric : 0;
    const totals = laneTotals(metric);
    for (const { label, lane } of this.laneTracks)
      label.lastChild.textContent = formatQuantity(totals[lane], data.metrics[metric].unit);
    this.draw();
  }

  select(changes) {
    Object.assign(this.selection, changes);
    this.drawSelection();
    this.onChange();
  }

  toggleLane(lane) {
    const lanes = new Set(this.selection.lanes);
    if (!lanes.delete(lane)) lanes.add(lane);
    this.select({ lanes });
  }

  selectRegion({ lane, start, end }) {
    this.select({ lanes: new Set([lane]), range: this.rangeOf(start, end) });
  }

  clear() {
    this.window = [0, data.bucket_count];
    this.select({ lanes: new Set(), range: null });
    this.draw();
  }

  /** Leaves a margin, in which the selection's neighbours show. */
  magnify() {
    if (!this.selection.range) return;
    const [first, last] = this.selection.range;
    const margin = Math.ceil((last - first) / 4);
    this.window = [Math.max(0, first - margin), Math.min(data.bucket_count, last + margin)];
    this.draw();
  }

  /** The whole buckets nearest to the time between two moments; at least one. */
  rangeOf(...times) {
    const [from, to] = times.map((time) => Math.round(time / data.bucket_ns)).sort((a, b) => a - b);
    const first = Math.max(0, Math.min(from, data.bucket_count - 1));
    return [first, Math.min(data.bucket_count, Math.max(to, first + 1))];
  }

  listenToPointer(track) {
    const { canvas } = track;
    const timeAt = ({ offsetX }) => this.view.time(Math.max(0, Math.min(offsetX, this.view.width)));
    let pressed = null;
    const isDrag = (event) => Math.abs(event.clientX - pressed.x) > 3;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      pressed = { x: event.clientX, time: timeAt(event) };
      canvas.setPointerCapture(event.pointerId);
      tooltip.hide();
    });
    canvas.addEventListener("pointermove", (event) => {
      if (pressed) return this.drawBrush(this.rangeOf(pressed.time, timeAt(event)));
      const lines = track.describe(timeAt(event), event.offsetY);
      if (lines) tooltip.show(lines, event.clientX, event.clientY);
      else tooltip.hide();
    });
    canvas.addEventListener("pointerup", (event) => {
      if (!pressed) return;
      const region = track.regionAt?.(pressed.time, event.offsetY);
      if (isDrag(event)) this.select({ range: this.rangeOf(pressed.time, timeAt(event)) });
      else if (region) this.selectRegion(region);
      else this.select({ range: null });
    });
    canvas.addEventListener("lostpointercapture", () => {
      pressed = null;
      this.drawSelection();
    });
    canvas.addEventListener("pointerleave", () => tooltip.hide());
  }

  listenToKeys() {
    const move = (direction) => (event) => {
      const [start, end] = this.window;
      const step = Math.ceil((end - start) / Timeline.KEY_STEPS);
      if (!this.selection.range) return this.select({ range: [start, start + step] });
      const [first, last] = this.selection.range;
      const least = event.shiftKey ? first + 1 - last : start - first;
      const by = Math.max(least, Math.min(direction * step, end - last));
      this.select({ range: [event.shiftKey ? first : first + by, last + by] });
    };
    onKeys(byId("timeline"), {
      ArrowLeft: move(-1),
      ArrowRight: move(1),
      Escape: () => this.clear(),
    });
    // On a thread's name, Enter presses that button.
    byId("timeline").addEventListener("keydown", ({ key, target, currentTarget }) => {
      if (key === "Enter" && target === currentTarget) this.magnify();
    });
  }

  listSlowestRegions() {
    const length = ({ start, end }) => end - start;
    const slowest = [...data.regions]
      .sort((a, b) => length(b) - length(a))
      .slice(0, Timeline.SLOWEST_LISTED);
    const option = (region) =>
      new Option(`${formatQuantity(length(region), "ns")}  ${RegionTrack.title(region)}`);
    const list = byId("slowest");
    list.append(new Option("Slowest regions"), ...slowest.map(option));
    list.hidden = !slowest.length;
    list.addEventListener("change", () => {
      if (!list.selectedIndex) return this.clear();
      this.selectRegion(slowest[list.selectedIndex - 1]);
      this.magnify();
    });
  }

  draw() {
    const width = this.tracks[0]?.canvas.clientWidth || 1;
    const [first, last] = this.window;
    const [start, span] = [first * data.bucket_ns, (last - first) * data.bucket_ns];
    const narrowest = Math.max(
      (span * Timeline.COLUMN_PIXELS) / width,
      Math.min(span / 20, data.interval_ns * Timeline.SAMPLES_PER_COLUMN),
    );
    const buckets = Math.ceil(narrowest / data.bucket_ns);
    const columns = laneColumns(
      this.drawnMetric,
      first,
      buckets,
      Math.ceil((last - first) / buckets),
    );
    const metric = data.metrics[this.drawnMetric];
    const columnNs = buckets * data.bucket_ns;
    // A thread cannot spend more time than passes, which gives times a natural scale.
    const fullColumn =
      metric.unit === "ns" ? columnNs : Math.max(...columns.map((lane) => Math.max(...lane)));
    const x = (time) => ((time - start) / span) * width;
    const time = (pixel) => start + (pixel / width) * span;
    this.view = { width, start, span, x, time, metric, columns, columnNs, fullColumn };
    for (const track of this.tracks) track.draw(this.view);
    byId("overlay").style.width = `${width}px`;
    this.drawAxis();
    this.drawSelection();
  }

  drawAxis() {
    const { width, start, span, x } = this.view;
    const rough = span / Math.max(1, width / 90);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = [1, 2, 5, 10].map((factor) => factor * power).find((length) => length >= rough);
    const ticks = [];
    for (let time = Math.ceil(start / step) * step; time < start + span; time += step)
      if (x(time) < width - 45)
        ticks.push(element("span", { style: `left: ${x(time)}px` }, this.formatTime(time, step)));
    byId("axis").replaceChildren(...ticks);
    const marks = data.marks.filter(({ time }) => time >= start && time <= start + span);
    const line = ({ time }) => element("div", { class: "mark", style: `left: ${x(time)}px` });
    byId("marks").replaceChildren(
      ...(marks.length > Timeline.MOST_MARK_LINES ? [] : marks.map(line)),
    );
  }

  /** With as many decimals as tell apart two times that are `step` apart. */
  formatTime(time, step) {
    const [size, suffix] = data.bucket_count * data.bucket_ns < 1e9 ? [1e6, "ms"] : [1e9, "s"];
    return `${(time / size).toFixed(Math.max(0, Math.ceil(Math.log10(size / step))))} ${suffix}`;
  }

  /** Such as `0.20 s to 0.85 s, 2 threads`; empty when nothing is selected. */
  describeSelection() {
    const { lanes, range } = this.selection;
    const step = range && Math.max(1, (range[1] - range[0]) / 50) * data.bucket_ns;
    const times = range
      ?.map((bucket) => this.formatTime(bucket * data.bucket_ns, step))
      .join(" to ");
    const threads = lanes.size > 1 ? `${lanes.size} threads` : data.lanes[[...lanes][0]]?.name;
    return [times, threads].filter(Boolean).join(", ");
  }

  drawSelection() {
    const { lanes, range } = this.selection;
    for (const { row, lane } of this.tracks)
      row.classList.toggle("unselected", lane !== undefined && lanes.size > 0 && !lanes.has(lane));
    for (const { label, lane } of this.laneTracks) label.ariaPressed = lanes.has(lane);
    const magnified = this.window[1] - this.window[0] < data.bucket_count;
    byId("magnify").disabled = !range;
    byId("clear-selection").disabled = !range && !lanes.size && !magnified;
    if (!range) byId("slowest").selectedIndex = 0;
    this.drawBrush(range);
  }

  drawBrush(range) {
    byId("brush").hidden = !range;
    if (!range) return;
    const [left, right] = range.map((bucket) => this.view.x(bucket * data.bucket_ns));
    Object.assign(byId("brush").style, { left: `${left}px`, width: `${right - left}px` });
  }
}
