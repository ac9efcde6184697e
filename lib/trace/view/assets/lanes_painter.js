// Paints the lanes of a strip a column of pixels at a time, so that a frame's cost hardly depends on a trace's length.

/** The colours of lanes that execute. Where a pixel has several steps, the last of these that occurs shows. */
const WORK_COLOURS = ["compute", "global", "shared", "tensor"];
const IDLE_COLOURS = ["guarded", "waiting", "apart", "ground"];

const usesTensorCores = ({ opcode }) => /^(\w+\.)?mma/.test(opcode);

function workOf(strip, column) {
  if (usesTensorCores(strip.instructionAt(column))) return WORK_COLOURS.indexOf("tensor");
  return largest(strip.effectsAt(column), (effects) => WORK_COLOURS.indexOf(spaceTouched(effects)));
}

class LanesPainter {
  constructor(viewport, theme) {
    Object.assign(this, { viewport, theme, scratch: document.createElement("canvas"), works: new Map() });
  }

  /** The lanes that have each colour between two columns, the one that wins first. */
  layersOf(strip, from, to, works) {
    const { alive, waiting } = strip.stateBefore(from);
    if (from === to) { // Side by side, a warp pauses only to wait. In a run's own order, it also pauses for its turn.
      const paused = from > 0 && from < strip.length && this.viewport.order === "aligned";
      return { work: 0, layers: [0, 0, paused ? alive : waiting, 0, -1] };
    }
    let [work, executed, guarded, arriving] = [0, 0, 0, 0];
    for (let column = from; column < to; column++) {
      work = Math.max(work, works[column]);
      executed |= strip.executed[column];
      if (strip.instructionAt(column).kind === "step") guarded |= strip.active[column];
      else arriving |= strip.active[column];
    }
    return { work, layers: [executed, guarded, waiting | arriving, alive, -1] };
  }

  paint(context, strip, width) {
    const { viewport, scratch } = this;
    const { laneCount, laneHeight, scale } = viewport;
    const works = entryOf(this.works, strip, () => Uint8Array.from(strip.time, (_, column) => workOf(strip, column)));
    const palettes = WORK_COLOURS.map((work) => [work, ...IDLE_COLOURS].map((name) => this.theme.pixel(name)));
    const image = new ImageData(width, laneCount);
    const words = new Uint32Array(image.data.buffer);
    const origin = viewport.timeAt(GUTTER + 0.5);
    for (let x = 0; x < width && origin + x / scale < viewport.duration; x++) {
      const time = Math.floor(origin + x / scale);
      const end = Math.max(time + 1, Math.floor(origin + (x + 1) / scale));
      const { work, layers } = this.layersOf(strip, viewport.columnFrom(strip, time), viewport.columnFrom(strip, end), works);
      for (let lane = 0; lane < laneCount; lane++) {
        let layer = 0;
        while (!hasLane(layers[layer], lane)) layer++;
        words[lane * width + x] = palettes[work][layer];
      }
    }
    resizeCanvas(scratch, width, laneCount);
    scratch.getContext("2d").putImageData(image, 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(scratch, GUTTER, viewport.yOf(strip, 0), width, laneCount * laneHeight);
  }
}

/** Setting a canvas's size makes a new bitmap, even if the size is the same. */
function resizeCanvas(canvas, width, height) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}
