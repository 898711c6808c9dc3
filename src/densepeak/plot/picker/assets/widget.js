// Starts the picker in a notebook. Python recuts the model and answers with its true labels.

async function render({ model, el }) {
  const argument = ([name, value]) =>
    `${name}=${Array.isArray(value) ? `[${value.join(", ")}]` : value}`;
  const picker = new Picker(el, await unpack(model.get("scene")), {
    code: (pick) => `model.recut(${Object.entries(pick).map(argument).join(", ")})`,
    preview: "These colours and sizes are a preview until Python has recut the model.",
    settle(pick) {
      model.set("pick", pick);
      model.save_changes();
    },
  });
  const { scene } = picker;
  async function follow() {
    const cut = await unpack(model.get("cut"));
    if (!cut.centers) return;
    scene.cuts = [scene.cuts[0], cut];
    if (picker.unsettled || JSON.stringify(cut.pick) !== JSON.stringify(model.get("pick"))) return;
    if (`${cut.centers}` !== `${picker.cut.centers}`)
      picker.choose(pickOf(scene.peaks, cut.centers), false);
    picker.unsettled = false;
    picker.recolor(cut.centers);
  }
  model.on("change:cut", follow);
  await follow();
  return () => model.off("change:cut", follow);
}

export default { render };
