// All that the page knows of still images: which files show one, and how. The rest of it sees only these classes.
//
// A `view` is the part of an image that a pane shows: its `left`, `top`, `right` and `bottom` in the image's own
// pixels, and the `scale`, in screen pixels to one of those.
//
// A still has the `files` that show it whole, makes its `element` of their contents, and can `release` it.
// Where `detailFor` a view gives a patch, `stripsOf` lists that one's files, `paint` draws it, and `lay` shows it.

const WEBP_HEADER_BYTES = 8; // a tag, and the length of the rest

const range = (first, last) => Array.from({ length: last - first + 1 }, (_, at) => first + at);

// The viewer goes by this size.
function sized(element, name, { width, height }) {
  Object.assign(element.dataset, { name, width, height });
  return element;
}

async function openImage(blob) {
  const image = Object.assign(new Image(), { alt: "", decoding: "sync" });
  await new Promise((onload, onerror) => Object.assign(image, { onload, onerror, src: URL.createObjectURL(blob) }));
  return image;
}

// An image in one file. It is shown at its own size, or at `size` if that is given.
class Whole {
  constructor(name, size) {
    this.name = name;
    this.size = size;
    this.files = [{ name, open: openImage, close: (image) => URL.revokeObjectURL(image.src) }];
  }

  // The element is a copy, since one image may stand in two places.
  async element(contents) {
    const image = await contents.get(this.name);
    const own = { width: image.naturalWidth, height: image.naturalHeight };
    return sized(Object.assign(image.cloneNode(), this.size), this.name, this.size ?? own);
  }

  detailFor() {
    return null;
  }

  lay() {}

  release() {}
}

// Safari limits the memory of a page's canvases, and is slow to take it back.
function discard(canvas) {
  canvas?.remove();
  if (canvas) canvas.width = 0;
}

// A strip is some neighbouring tiles of a row: WebP files, end to end.
async function splitStrip(blob, count) {
  const bytes = new DataView(await blob.arrayBuffer());
  let end = 0;
  const tiles = range(1, count).map(() => {
    const start = end;
    end += WEBP_HEADER_BYTES + bytes.getUint32(start + 4, true);
    return blob.slice(start, end, "image/webp");
  });
  if (end !== blob.size) throw new Error("The strip is damaged.");
  return tiles;
}

// A large image, stored in tiles at several levels. A `patch` is a rectangle of one level's tiles.
// The whole image lies at the level that fills `room`, and a patch of finer detail may lie on top.
class Tiled {
  constructor(name, layout, room) {
    const { width, height } = layout;
    this.name = name;
    this.layout = layout;
    const scale = Math.min(room.width / width, room.height / height);
    this.base = this.patchFor({ left: 0, top: 0, right: width, bottom: height, scale });
    this.files = this.stripsOf(this.base, []);
  }

  async element(contents) {
    this.box = document.createElement("div");
    Object.assign(this.box.style, { width: `${this.layout.width}px`, height: `${this.layout.height}px` });
    await this.paint(this.base, this.files, contents);
    this.box.append(this.draft);
    this.draft = null;
    return sized(this.box, this.name, this.layout);
  }

  // Return the patch that a view needs, or null if the base is fine enough.
  detailFor(view) {
    const patch = this.patchFor(view);
    return patch.level < this.base.level ? patch : null;
  }

  // Take the coarsest level that has a pixel for each of the screen's.
  patchFor({ left, top, right, bottom, scale }) {
    const { width, height, tile, levels } = this.layout;
    const level = Math.max(1, ...levels.filter((each) => each * scale <= 1));
    const place = (pixel, length) => Math.floor(Math.min(Math.max(pixel, 0), length - 1) / (level * tile));
    const rows = range(place(top, height), place(bottom, height));
    return { level, rows, columns: range(place(left, width), place(right, width)) };
  }

  // List the strips that cover a patch: those that are `begun`, and in each row one more for what they lack.
  stripsOf({ level, rows, columns }, begun) {
    const holds = (strip, column) => strip.first <= column && column <= strip.last;
    return rows.flatMap((row) => {
      const inRow = begun.filter((strip) => strip.of === this.name && strip.level === level && strip.row === row);
      const held = inRow.filter((strip) => columns.some((column) => holds(strip, column)));
      const lacking = columns.filter((column) => !held.some((strip) => holds(strip, column)));
      return lacking.length ? [...held, this.strip(level, row, Math.min(...lacking), Math.max(...lacking))] : held;
    });
  }

  strip(level, row, first, last) {
    const name = `${level}/${row}/${first}-${last}/${this.name}`;
    return { name, of: this.name, level, row, first, last, open: (blob) => splitStrip(blob, last - first + 1) };
  }

  // Join the tiles on one canvas, the `draft`, so that no seam shows between them at any scale.
  async paint({ level, rows, columns }, strips, contents) {
    const { tile } = this.layout;
    const canvas = document.createElement("canvas");
    discard(this.draft);
    this.draft = canvas;
    canvas.width = columns.length * tile;
    canvas.height = rows.length * tile;
    canvas.style.transform = `scale(${level}) translate(${columns[0] * tile}px, ${rows[0] * tile}px)`;
    const draw = async (blob, row, column) => {
      if (canvas !== this.draft || !columns.includes(column)) return;
      const pixels = await createImageBitmap(blob);
      canvas.getContext("2d").drawImage(pixels, (column - columns[0]) * tile, (row - rows[0]) * tile);
      pixels.close();
    };
    await Promise.all(strips.map(async ({ name, row, first }) => {
      const tiles = await contents.get(name);
      await Promise.all(tiles.map((blob, at) => draw(blob, row, first + at)));
    }));
  }

  // Put the painted patch in place of the last one. With no patch, only the base is left.
  lay(patch) {
    discard(this.box.children[1]);
    if (patch) this.box.append(this.draft);
    else discard(this.draft);
    this.draft = null;
  }

  release() {
    for (const canvas of [this.draft, ...this.box.children]) discard(canvas);
  }
}

// `room` is the most that the image's pane can be, in screen pixels.
export function stillOf(name, layout, room) {
  return layout?.levels ? new Tiled(name, layout, room) : new Whole(name, layout);
}
