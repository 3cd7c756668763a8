// The page is whole without this script, which adds the filters and keeps them in the address.
const slices = JSON.parse(document.getElementById("slices").textContent);
const form = document.getElementById("filters");
const selects = [...form.querySelectorAll("select")];
const matrix = document.getElementById("matrix");
const rows = [...matrix.tBodies[0].rows];

function recount(mark, wanted) {
  let total = 0;
  for (const part of mark.dataset.parts.split(" ")) {
    const [slice, count] = part.split(":");
    if (wanted[slice]) total += Number(count);
  }
  mark.firstChild.textContent = total;
  (mark.closest("article") ?? mark).hidden = !total;
  return total;
}

function filter() {
  const chosen = Object.fromEntries(selects.map((select) => [select.name, select.value]));
  const fits = (name, ...values) => !chosen[name] || values.includes(chosen[name]);
  const wanted = slices.map(
    (s) => fits("format", s.format) && fits("opset", s.opset) && fits("verdict", ...s.verdicts),
  );
  const columns = [...matrix.rows[0].cells].map(() => 0);
  for (const row of rows) {
    row.hidden = true;
    if (!fits("op", row.dataset.op) || !fits("dtype", row.dataset.dtype)) continue;
    for (const cell of row.querySelectorAll(".cell")) {
      let total = 0;
      for (const mark of cell.querySelectorAll(".mark")) total += recount(mark, wanted);
      for (const mark of cell.parentNode.querySelectorAll("article .mark")) recount(mark, wanted);
      cell.hidden = !total;
      columns[cell.parentNode.cellIndex] += total;
      if (total) row.hidden = false;
    }
  }
  for (const row of matrix.rows) {
    columns.forEach((total, index) => (row.cells[index].hidden = index > 0 && !total));
  }
  const total = columns.reduce((a, b) => a + b);
  document.getElementById("shown").textContent = total
    ? `Results shown: ${total}`
    : "No result fits these filters";
}

function follow() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const select of selects) {
    select.value = given.get(select.name) ?? "";
    select.selectedIndex = Math.max(select.selectedIndex, 0);
  }
  filter();
}

function changed() {
  const pairs = selects.filter((select) => select.value).map((s) => [s.name, s.value]);
  filter();
  location.replace(`#${new URLSearchParams(pairs)}`);
}

form.addEventListener("change", changed);
form.addEventListener("reset", (event) => {
  event.preventDefault();
  for (const select of selects) select.value = "";
  changed();
});
addEventListener("hashchange", follow);
form.hidden = false;
follow();
