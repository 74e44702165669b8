"use strict";
{
  const data = JSON.parse(document.getElementById("data").textContent);
  const byId = (id) => document.getElementById(id);

  const paint = (canvas, map, tint) => {
    const values = atob(map[canvas.dataset.kind]);
    const image = new ImageData(map.size, map.size);
    for (let k = 0; k < values.length; k++) {
      const share = values.charCodeAt(k) / 255;
      image.data.set([...tint.map((level) => 255 - share * (255 - level)), 255], 4 * k);
    }
    canvas.width = canvas.height = map.size;
    canvas.getContext("2d").putImageData(image, 0, 0);
  };
  for (const canvas of document.querySelectorAll("canvas[data-kind]")) {
    paint(canvas, data.maps[canvas.dataset.chain], [16, 52, 104]);
  }

  // Chains are numbered in the PDB text, from U+0100.
  const chainOf = (atom) => data.chains[atom.chain.charCodeAt(0) - 0x100];
  const NO_CONFIDENCE = "#b5bcc4";
  const colourings = {
    chain: {
      of: (atom) => chainOf(atom).colour,
      keys: data.chains.slice(0, 24).map((chain) => [chain.name, chain.colour]),
    },
    confidence: {
      of: (atom) =>
        chainOf(atom).hasConfidence ? data.confidence.findLast(([low]) => atom.b >= low)[1] : NO_CONFIDENCE,
      keys: data.confidence.map(([low, colour], k) => [
        `${low}–${data.confidence[k + 1]?.[0] ?? 100}`,
        colour,
      ]),
    },
  };

  const showKeys = (keys) => {
    const spans = keys.map(([text, colour]) => {
      const span = Object.assign(document.createElement("span"), { className: "key", textContent: text });
      span.style.setProperty("--key", colour);
      return span;
    });
    byId("keys").replaceChildren(...spans);
  };

  const draw = (viewer) => {
    const rank = Number(byId("model").value);
    const model = data.models[rank];
    const colouring = colourings[byId("colouring").value];
    const point = ([x, y, z]) => ({ x, y, z });
    viewer.clear();
    viewer.addModel(model.pdb, "pdb");
    // A chain of Cα atoms alone has no direction for a ribbon.
    const style = viewer.selectedAtoms({ atom: "O" }).length ? "rectangle" : "trace";
    viewer.setStyle({}, { cartoon: { colorfunc: colouring.of, style } });
    viewer.setStyle({ hetflag: true }, { stick: {}, sphere: { scale: 0.25 } });
    const links = byId("links").checked ? model.links : [];
    for (const link of links) {
      const [start, end] = link.ends.map(point);
      viewer.addCylinder({
        start, end, radius: link.inner ? 0.12 : 0.3, fromCap: 2, toCap: 2,
        color: data.linkColours[link.satisfied ? "satisfied" : "violated"],
        clickable: true,
        callback: () => (byId("picked").textContent = link.label),
      });
    }
    const keys = [...colouring.keys, ...(links.length ? Object.entries(data.linkColours) : [])];
    if (links.some((link) => link.inner)) keys.push(["thin: within a subunit", "transparent"]);
    showKeys(keys);
    const partial = links.length && links.length < model.allLinks;
    byId("picked").textContent = partial ? `${links.length} of ${model.allLinks} links are drawn.` : "";
    document.querySelectorAll("tr[data-rank]").forEach((row, k) => row.classList.toggle("shown", k === rank));
    viewer.render();
    byId("viewer").dataset.drawn = `${viewer.selectedAtoms({ atom: "CA" }).length} residues, ${links.length} links`;
  };

  try {
    const viewer = $3Dmol.createViewer(byId("viewer"), { backgroundColor: "white" });
    for (const id of ["model", "colouring", "links"]) byId(id).onchange = () => draw(viewer);
    for (const button of document.querySelectorAll("button[data-rank]")) {
      button.onclick = () => {
        byId("model").value = button.dataset.rank;
        draw(viewer);
      };
    }
    draw(viewer);
    viewer.zoomTo().render();
  } catch (error) {
    byId("viewer").textContent = `This browser cannot draw in 3D (${error}). Open model_1.cif in your own viewer.`;
  }
}
