// Starts the picker in the report.

const { scene, command } = JSON.parse(document.getElementById("data").textContent);
const flag = (name) => (name === "n_clusters" ? "-k" : `--${name.replace("_", "-")}`);

new Picker(document.getElementById("picker"), await unpack(scene), {
  code: (pick) =>
    [command, ...Object.entries(pick).map(([name, value]) => `${flag(name)} ${value}`)].join(" "),
  preview:
    "These colours and sizes are a preview. The command uses the same centres, but assigns the " +
    "other rows by a rule that this page cannot run, so some will differ.",
  diagnostic: document.getElementById("diagnostic"),
  saves: true,
});
