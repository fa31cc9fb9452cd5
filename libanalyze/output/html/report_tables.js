// The function table, and the callers and callees of the chosen function.
"use strict";

/** The bar is full at `largest`. */
function amountCells(sums, value, largest) {
  const share = element("td", { class: "number share" }, formatShare(value, sums.whole));
  share.style.setProperty("--share", formatShare(value, largest));
  return [element("td", { class: "number amount" }, sums.format(value)), share];
}

function nameCell(index) {
  const { name, full_name } = data.functions[index];
  return element("td", { class: "name code clip", title: full_name || name }, name);
}

const functionRow = (index, ...cells) =>
  element("tr", { "data-function": index, tabindex: -1 }, ...cells);

/** Rows are chosen by a click or Enter, and walked with the arrow keys. */
function listenToRows(body, onChoose) {
  const choose = ({ target }) => {
    const row = target.closest("[data-function]");
    if (row) onChoose(Number(row.dataset.function));
  };
  body.addEventListener("click", choose);
  onKeys(body, {
    Enter: choose,
    ArrowUp: ({ target }) => target.previousElementSibling?.focus(),
    ArrowDown: ({ target }) => target.nextElementSibling?.focus(),
  });
}

/** Each list is one stop for the Tab key, and keeps the focus if it had it. */
function replaceRows(body, rows) {
  const hadFocus = body.contains(document.activeElement);
  body.replaceChildren(...rows);
  const first = body.querySelector("[data-function]");
  first?.setAttribute("tabindex", 0);
  if (hadFocus) first?.focus();
}

class FunctionTable {
  static FIRST_ROWS = 100;

  constructor(onChoose) {
    this.head = byId("functions").tHead;
    this.body = byId("functions").tBodies[0];
    this.order = { title: "self", descending: true };
    this.limit = FunctionTable.FIRST_ROWS;
    listenToRows(this.body, onChoose);
    byId("more").addEventListener("click", () => {
      this.limit *= 4;
      this.drawRows();
    });
  }

  show(metric, sums) {
    this.sums = sums;
    const amount = (title) => {
      const values = sums.functions[title];
      const largest = values.reduce((most, value) => Math.max(most, value), 0);
      const cells = (at) => amountCells(sums, values[at], largest);
      return { title, span: 2, key: (at) => values[at], cells };
    };
    // These are known for the whole profile only.
    const extras = sums.isFiltered ? [] : data.extra_columns;
    const extra = ({ name, unit, values }) => {
      const text = (at) => (values[at] ? formatQuantity(values[at], unit) : "");
      const cells = (at) => [element("td", { class: "number" }, text(at))];
      return { title: name, key: (at) => values[at], cells };
    };
    const where = (at) => data.functions[at].where;
    this.columns = [
      amount("self"),
      amount("total"),
      ...extras.filter(({ beside }) => beside.includes(metric)).map(extra),
      {
        title: "function",
        isText: true,
        key: (at) => data.functions[at].name,
        cells: (at) => [nameCell(at)],
      },
      {
        title: "where",
        isText: true,
        key: where,
        cells: (at) => [element("td", { class: "where muted clip", title: where(at) }, where(at))],
      },
    ];
    if (!this.columns.some(({ title }) => title === this.order.title))
      this.order = { title: "self", descending: true };
    this.head.replaceChildren(
      element("tr", {}, ...this.columns.map((column) => this.heading(column))),
    );
    this.drawRows();
  }

  /** `test` takes a name; null shows all. */
  filter(test) {
    this.test = test;
    this.drawRows();
  }

  highlight(chosen) {
    this.chosen = chosen;
    for (const row of this.body.rows)
      row.setAttribute("aria-current", Number(row.dataset.function) === chosen);
  }

  heading({ title, span = 1, isText }) {
    const button = element("button", { "data-sort": title }, title);
    button.addEventListener("click", () => {
      const descending = this.order.title === title ? !this.order.descending : !isText;
      this.order = { title, descending };
      this.drawRows();
    });
    return element("th", { colspan: span, class: isText ? "" : "number" }, button);
  }

  drawRows() {
    const { title, descending } = this.order;
    const { key, isText } = this.columns.find((column) => column.title === title);
    const { total } = this.sums.functions;
    const collator = new Intl.Collator("en");
    const compare = isText ? (a, b) => collator.compare(key(a), key(b)) : (a, b) => key(a) - key(b);
    const listed = [...data.functions.keys()]
      .filter((at) => total[at] && (!this.test || this.test(data.functions[at].name)))
      .sort((a, b) => (descending ? compare(b, a) : compare(a, b)) || total[b] - total[a]);
    const rows = listed
      .slice(0, this.limit)
      .map((at) => functionRow(at, ...this.columns.flatMap((column) => column.cells(at))));
    replaceRows(this.body, rows);
    this.highlight(this.chosen);

    for (const heading of this.head.rows[0].cells)
      heading.ariaSort =
        heading.textContent !== title ? null : descending ? "descending" : "ascending";
    const count = `${formatQuantity(listed.length, "count")}${this.test ? " matching" : ""}`;
    byId("more").hidden = rows.length === listed.length;
    byId("function-count").textContent = byId("more").hidden ? count : `${rows.length} of ${count}`;
  }
}

class Neighbours {
  static MOST_ROWS = 50;

  constructor(onChoose) {
    listenToRows(byId("callers"), onChoose);
    listenToRows(byId("callees"), onChoose);
  }

  /** `chosen` is -1 when there is no function to show. */
  show(sums, chosen) {
    this.list("callers", "called by", sums, chosen < 0 ? [] : sums.callers(chosen));
    this.list("callees", "calls", sums, chosen < 0 ? [] : sums.callees(chosen));
    if (chosen < 0) return byId("chosen").replaceChildren();
    const { name, full_name, module, where } = data.functions[chosen];
    const { self, total } = sums.functions;
    byId("chosen").replaceChildren(
      element("div", { class: "code" }, name),
      element(
        "div",
        {},
        `self ${sums.describe(self[chosen])}, total ${sums.describe(total[chosen])}`,
      ),
      element("div", { class: "muted" }, [...new Set([where, module])].join(" in ")),
      element("div", { class: "muted code clip", title: full_name }, full_name),
    );
  }

  list(id, title, sums, totals) {
    const sorted = [...totals].sort((a, b) => b[1] - a[1]);
    const rows = sorted
      .slice(0, Neighbours.MOST_ROWS)
      .map(([at, value]) =>
        functionRow(at, ...amountCells(sums, value, sorted[0][1]), nameCell(at)),
      );
    const cut =
      rows.length < sorted.length ? ` (the largest ${rows.length} of ${sorted.length})` : "";
    const heading = element("th", { colspan: 3 }, rows.length ? title + cut : `no ${id}`);
    replaceRows(byId(id), [element("tr", {}, heading), ...rows]);
  }
}
