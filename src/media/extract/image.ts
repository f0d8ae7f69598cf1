import { inflateSync } from "node:zlib";
import { codeOf } from "../../runtime/errors.ts";
import { type Job, Unreadable } from "./job.ts";

const JPEG = { quality: 85 };
/** Drawings and screenshots stay sharp as PNG. What is larger than this is more like a photograph. */
const LARGEST_PNG_BYTES = 300 * 1024;

/** Writes the scaled image, without its metadata, and returns its media type. */
export async function scaleImage({ input, output, limits }: Job): Promise<string> {
  try {
    const { format } = await new Bun.Image(input).metadata();
    if (format === "jpeg" && isCutOff(Buffer.from(await Bun.file(input).arrayBuffer()))) {
      throw new Unreadable("damaged", "the end of the file is missing");
    }
    // A JPEG is decoded straight to a smaller size. Any other takes four bytes a pixel.
    const options = format === "jpeg" ? {} : { maxPixels: Math.floor(limits.extract_memory_bytes / 4) };
    const side = limits.image_pixels;
    let image = new Bun.Image(input, options).resize(side, side, { fit: "inside", withoutEnlargement: true });
    if (format !== "jpeg") {
      image = new Bun.Image(flatten(await image.png({ compressionLevel: 0 }).buffer()));
      const png = await image.png().bytes();
      if (png.length <= LARGEST_PNG_BYTES) {
        await Bun.write(output, png);
        return "image/png";
      }
    }
    await image.jpeg(JPEG).write(output);
    return "image/jpeg";
  } catch (error) {
    const code = codeOf(error);
    if (code === "ERR_IMAGE_TOO_MANY_PIXELS") throw new Unreadable("too-complex", "the image has too many pixels");
    if (code === "ERR_IMAGE_FORMAT_UNSUPPORTED" || code === "ERR_IMAGE_UNKNOWN_FORMAT") {
      throw new Unreadable("unsupported", "there is no decoder for this kind of image");
    }
    throw error;
  }
}

/** The decoder would paint what is missing grey. The headers are stepped over, as a thumbnail has an end mark too. */
function isCutOff(jpeg: Buffer): boolean {
  const startOfScan = 0xda;
  let at = 2;
  while (at + 4 <= jpeg.length && jpeg[at] === 0xff && jpeg[at + 1] !== startOfScan) {
    at += jpeg[at + 1] === 0xff ? 1 : 2 + jpeg.readUInt16BE(at + 2);
  }
  return !jpeg.includes("\xff\xd9", at, "latin1");
}

/**
 * Lays an image on a plain background, as a BMP. Model servers drop the alpha channel, which leaves black on black,
 * and Bun.Image has neither this step nor raw pixels: its uncompressed PNG, RGBA with unfiltered rows, is the nearest.
 */
function flatten(png: Buffer): Buffer {
  const width = png.readUInt32BE(16);
  const height = png.readUInt32BE(20);
  const parts: Buffer[] = [];
  for (let at = 8; at < png.length; at += 12 + png.readUInt32BE(at)) {
    if (png.toString("latin1", at + 4, at + 8) !== "IDAT") continue;
    parts.push(png.subarray(at + 8, at + 8 + png.readUInt32BE(at)));
  }
  const rows = inflateSync(Buffer.concat(parts));
  const pixel = (x: number, y: number): number => rows.readUInt32BE(y * (width * 4 + 1) + 1 + x * 4);
  const background = isAllLight(width, height, pixel) ? 128 : 255;

  const header = 54;
  const stride = Math.ceil((width * 3) / 4) * 4;
  const bmp = Buffer.alloc(header + stride * height);
  bmp.write("BM");
  // The file's size, a reserved field, where the pixels start, the second header's size, and 1 plane of 24 bits.
  for (const [index, field] of [bmp.length, 0, header, 40, width, height, 1 | (24 << 16)].entries()) {
    bmp.writeUInt32LE(field, 2 + index * 4);
  }
  for (let y = 0; y < height; y++) {
    let at = header + (height - 1 - y) * stride;
    for (let x = 0; x < width; x++) {
      const rgba = pixel(x, y);
      const opacity = (rgba & 255) / 255;
      for (let shift = 8; shift <= 24; shift += 8) {
        bmp[at++] = Math.round(((rgba >>> shift) & 255) * opacity + background * (1 - opacity));
      }
    }
  }
  return bmp;
}

/** White lettering would vanish on white. */
function isAllLight(width: number, height: number, pixel: (x: number, y: number) => number): boolean {
  const light = 0xc0c0c000 | 0;
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const rgba = pixel(x, y);
      if ((rgba & 255) > 0 && (rgba & light) !== light) return false;
    }
  }
  return true;
}
