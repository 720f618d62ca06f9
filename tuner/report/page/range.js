// range.js - what a program gets between the tuned sizes: the portfolio, and a map of which member
// serves where. An item is a member, or one of the ways in which no member serves.

const KINDS = ["aligned", "odd"];
const TOLERABLE_LOSS = 1.05;

// Paul Tol's light colours, which are made to carry black text. Rarer members get paler ones.
const MEMBER_COLOURS = ["#77aadd", "#ee8866", "#44bb99", "#eedd88", "#ffaabb", "#99ddff", "#bbcc33", "#c3a6e6"];

function itemStyle({ items }, mark) {
  const at = items.findIndex((item) => item.mark === mark);
  if (!items[at].member) return mark === "+" ? ["var(--wash)", "var(--ink)"] : mark === "?" ? ["#5b6573", "#fff"] : ["#8c1d2c", "#fff"];
  return [MEMBER_COLOURS[at] ?? `hsl(${(at * 137.5) % 360} 45% ${[86, 72, 79][at % 3]}%)`, "#11151a"];
}

const rangeText = ({ least, most }) => `${sizeText(least)} to ${sizeText(most)}`;
const shareText = (share) => (share < 0.01 ? "<1%" : percent(share < 1 ? Math.min(share, 0.99) : 1));
const isUsed = ({ maps }, { mark, share }) => share > 0 || maps.flat().some(({ marks }) => marks.join("").includes(mark));

// As --sizes takes it.
function extentText(extent) {
  const unit = extent > 9999 ? [3, 2, 1].find((power) => extent % 1024 ** power === 0) : 0;
  return unit ? extent / 1024 ** unit + " KMG"[unit] : String(extent);
}

// The ends, and powers of two that are `gap` pixels apart, each with its place from 0 to 1.
function extentTicks(least, most, length, gap) {
  const [first, last] = [Math.log2(least), Math.log2(most)];
  const stride = Math.ceil((gap * (last - first)) / Math.max(length, 1));
  const ticks = [[least, 0], [most, 1]];
  for (let power = Math.floor(first) + stride; power < last; power += stride) {
    const place = (power - first) / (last - first);
    if (Math.min(place, 1 - place) * length >= 0.95 * gap) ticks.push([2 ** power, place]);
  }
  return ticks;
}

// The connected areas of one mark, each a list of [column, row].
function regionsOf(marks) {
  const left = marks.map((row) => [...row]);
  return marks.flatMap((row, top) => [...row].flatMap((mark, first) => {
    const cells = [];
    const take = (x, y) => {
      if (left[y]?.[x] !== mark) return;
      left[y][x] = null;
      cells.push([x, y]);
    };
    take(first, top);
    for (const [x, y] of cells) for (const [dx, dy] of [[1, 0], [0, 1], [-1, 0], [0, -1]]) take(x + dx, y + dy);
    return cells.length ? [{ mark, cells }] : [];
  }));
}

// Its letter goes in the cell that is nearest to its centre. `x` and `y` give a cell's corner.
function drawRegion(range, marks, { mark, cells }, x, y) {
  const [fill, ink] = itemStyle(range, mark);
  const centre = [0, 1].map((i) => cells.reduce((sum, cell) => sum + cell[i], 0) / cells.length);
  const distance = ([column, row]) => Math.hypot(column - centre[0], row - centre[1]);
  const [column, row] = cells.reduce((best, cell) => (distance(cell) < distance(best) ? cell : best));
  const area = cells.map(([c, r]) => `M${x(c)} ${y(r)}H${x(c + 1)}V${y(r + 1)}H${x(c)}Z`);
  const border = cells.flatMap(([c, r]) => [0, 1].map((side) =>
    (marks[r][c + 2 * side - 1] === mark ? "" : `M${x(c + side)} ${y(r)}V${y(r + 1)}`) +
    (marks[r + 2 * side - 1]?.[c] === mark ? "" : `M${x(c)} ${y(r + side)}H${x(c + 1)}`)));
  const isCentred = [Math.floor, Math.ceil].every((round) => marks[row][round(centre[0])] === mark) && Math.abs(centre[0] - column) < 1;
  const room = (x(1) - x(0)) * cells.filter((cell) => cell[1] === row).length;
  return svg("g", { "data-mark": mark },
    svg("path", { d: area.join(""), fill }),
    svg("path", { d: border.join(""), class: "border" }),
    room >= 8 && label(x((isCentred ? centre[0] : column) + 0.5), y(row + 0.5), "middle", mark,
      { style: `fill: ${ink}`, "font-size": room < 13 ? 9 : cells.length > 5 ? 14 : 11, "font-weight": cells.length > 5 ? 700 : 400 }));
}

function drawCells(range, rows, x, y) {
  const marks = rows.map(({ map, row }) => map.marks[row]);
  const targets = rows.map(({ map, row }, r) => map.columns.map((extent, c) => {
    const size = map.slice.map((other, i) => (i === range.across ? extent : i === range.down ? map.rows[row] : other));
    const mark = marks[r][c];
    const text = mark === "*" ? "one of the least used members" : range.items.find((item) => item.mark === mark).text;
    return target(x(c), y(r), x(c + 1) - x(c), y(r + 1) - y(r), [sizeText(size), `${mark}: ${text}`]);
  }));
  return [regionsOf(marks).map((region) => drawRegion(range, marks, region, x, y)), targets];
}

// `rows` are a map and a row of it, from the top. Without a second dimension they have a name too.
function rangeMap(range, rows, width) {
  const { least, most, across, down } = range;
  const flat = down < 0;
  const cellHeight = flat ? 44 : Math.min(44, Math.max(22, 300 / rows.length));
  const [top, tall] = [flat ? 2 : 22, cellHeight * rows.length];
  const sideTicks = flat ? rows.map(({ name }, i) => [name, 1 - i / (rows.length - 1)])
    : extentTicks(least[down], most[down], tall - cellHeight, 30).map(([extent, place]) => [extentText(extent), place]);
  const left = CHARACTER * Math.max(...sideTicks.map(([text]) => text.length)) + 8;
  const cellWidth = (width - left) / rows[0].map.columns.length;
  const [bottom, span] = [top + tall, width - left - cellWidth];
  const title = (dimension) => `${shortened(DATA.dimensions[dimension], 24)} (log scale)`;
  const bottomTick = ([extent, place]) => {
    const [x, half] = [left + cellWidth / 2 + place * span, (CHARACTER * extentText(extent).length) / 2];
    return [line(x, bottom, x, bottom + 4, { class: "axis" }), label(Math.min(x, width - half), bottom + 14, "middle", extentText(extent))];
  };
  return svg("svg", { class: "chart", width, height: bottom + 42, role: "img", "aria-label": "which configuration serves at each size" },
    !flat && label(0, 8, "start", title(down), { class: "strong" }),
    sideTicks.map(([text, place]) => label(left - 7, bottom - cellHeight / 2 - place * (tall - cellHeight), "end", text)),
    extentTicks(least[across], most[across], span, Math.max(56, CHARACTER * (extentText(most[across]).length + 3))).map(bottomTick),
    label(width, bottom + 33, "end", title(across), { class: "strong" }),
    drawCells(range, rows, (column) => Math.round(left + column * cellWidth), (row) => Math.round(top + row * cellHeight)));
}

// The map, under the menus that choose it. One dimension leaves room for both kinds of sizes.
function drawRangeMap(range, width) {
  const { least, most, across, down, maps } = range;
  if (down < 0) return rangeMap(range, KINDS.map((name, kind) => ({ name, map: maps[kind][0], row: 0 })), width);
  const sliced = least.map((_, i) => i).filter((i) => i !== across && i !== down && least[i] < most[i]);
  const slices = maps[view.kind];
  const map = slices[view.slice] ?? slices[0];
  const rank = (each) => sliced.reduce((volume, i) => volume * maps[0][slices.indexOf(each)].slice[i], 1);
  const sorted = [...slices].sort((a, b) => rank(a) - rank(b));
  const names = sorted.map(({ slice }) => sliced.map((i) => `${DATA.dimensions[i]} = ${slice[i]}`).join(", "));
  return [
    html("div", { class: "controls" },
      menu("kind", "Sizes", KINDS, view.kind, (i) => (view.kind = i)),
      sliced.length > 0 && menu("slice", "Slice", names, sorted.indexOf(map), (i) => (view.slice = slices.indexOf(sorted[i])))),
    rangeMap(range, map.marks.map((_, row) => ({ map, row })).reverse(), width),
  ];
}

function highlight(mark) {
  for (const bar of document.querySelectorAll("#range [data-mark]")) bar.classList.toggle("dim", Boolean(mark) && bar.dataset.mark !== mark);
}

function portfolioTable(range) {
  const items = range.items.filter((item) => item.member || isUsed(range, item));
  const largest = Math.max(...items.map(({ share }) => share));
  const rowOf = ({ mark, text, share, member }) => {
    const [fill, ink] = itemStyle(range, mark);
    const row = html("tr", {},
      html("th", {}, html("span", { class: "swatch", style: `background: ${fill}; color: ${ink}` }, mark)),
      html("td", {}, shareText(share)),
      html("td", { class: "share" }, html("div", { class: "track" }, html("div", { style: `width: ${(100 * share) / largest}%; background: ${fill}` }))),
      html("td", { class: "config" }, member ? html("code", {}, text) : text));
    row.addEventListener("pointerenter", () => highlight(mark));
    row.addEventListener("pointerleave", () => highlight(null));
    return row;
  };
  // What the portfolio does not serve comes first unless it is rare, so that it is seen without scrolling.
  const leads = ({ member, share }) => !member && share >= 0.01;
  return html("div", { class: "scroll portfolio", tabindex: 0 }, html("table", {},
    html("thead", {}, html("tr", {}, html("th", {}), html("th", {}, "Share"), html("th", { class: "share" }), html("th", { class: "config" }, "Configuration"))),
    html("tbody", {}, items.sort((a, b) => leads(b) - leads(a)).map(rowOf))));
}

function rangeFacts(range) {
  const { loss, probes, items, origin } = range;
  const lossText = loss < 1.001 ? "within 0.1% of tuning each size" : `about ${percent(loss - 1)} slower than tuning each size`;
  return html("p", { class: "facts" },
    `Sizes from ${rangeText(range)} get a portfolio of ${plural(items.filter(({ member }) => member).length, "configuration")}, `,
    html("b", {}, loss ? lossText : "at an unknown loss against tuning each size"), ".",
    html("span", { class: "note" }, `The choice was fitted to ${plural(probes, origin === "replayed" ? "replayed probe" : "probe")}.`,
      loss > TOLERABLE_LOSS && origin === "measured" && [" A longer ", html("code", {}, "--cover"), " improves it."]));
}

function drawRange({ card: { ranges, range_count: count }, width }) {
  if (ranges.length === 0) return null;
  const names = ranges.map((range) => rangeText(range) + (range.cache === "warm" ? ", warm cache" : "") + (range.origin === "measured" ? "" : `, ${range.origin}`));
  const at = Math.max(0, names.indexOf(view.range));
  const range = ranges[at];
  return [
    ranges.length > 1 && html("div", { class: "controls" }, menu("range-choice", "Range", names, at, (i) => (view.range = names[i])),
      ranges.length < count && html("span", { class: "cut" }, `Cut to the ${ranges.length} widest of ${whole(count)} ranges.`)),
    rangeFacts(range),
    drawRangeMap(range, width),
    portfolioTable(range),
    note(`Point at the map for a size's answer, or at a row to find it on the map. Aligned sizes are multiples of ${range.alignment} where the range allows. `,
      "Shares are of sizes spread over the whole range on a log scale, with mixed alignment."),
  ];
}
