// Reads the data, and shows the kernel that the address names.
"use strict";

const data = JSON.parse(byId("data").textContent);
const kernels = data.report.kernels.map((kernel, index) => ({ ...kernel, ...data.kernels[index], index }));
const table = new KernelTable(byId("kernels"), byId("filter"), kernels);
const workbench = new Workbench(data);

function showKernel() {
  const kernel = kernels[Number(location.hash.slice(1))] ?? kernels[0];
  if (!kernel) return;
  byId("kernel").hidden = false;
  table.mark(kernel);
  showHeading(kernel);
  showOccupancy(byId("occupancy"), kernel);
  workbench.show(kernel);
  showFindings(kernel, workbench);
}

const inputs = [...new Set(kernels.map((kernel) => kernel.file))];
byId("inputs").textContent = inputs.length > 3 ? counted(inputs.length, "file") : inputs.join(", ");
document.title = [...inputs.slice(0, 1).map(baseName), "Heddle report"].join(" - ");
addEventListener("keydown", (event) => {
  const pane = { 1: workbench.source, 2: workbench.ir, 3: workbench.output }[event.key];
  if (pane && !event.ctrlKey && !event.metaKey && !event.altKey && !event.target.matches("input")) pane.list.focus();
});
addEventListener("hashchange", showKernel);
showKernel();
