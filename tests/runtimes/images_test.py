"""Images reach a model as they do through Pillow, with which most models were trained."""

import base64
import io
import json
import os
import struct
import subprocess
import unittest
import zlib

import numpy as np
import onnx
from cases import PlanCase, make_model, node, random
from PIL import Image, ImageOps

BYTES = ("--pixel-range", "0-255")
ORIENTATION = 0x0112
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
IMAGENET = {"image_mean": MEAN, "image_std": STD}


def photograph(height, width):
    """Detail a few pixels wide, so that a shift of half a pixel shows."""
    coarse = random.integers(50, 206, (height // 3 + 1, width // 3 + 1, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.BICUBIC)


def encoded(image, kind, **settings):
    file = io.BytesIO()
    image.save(file, kind, **settings)
    return file.getvalue()


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def centre(image, height, width):
    left, top = (image.width - width) // 2, (image.height - height) // 2
    return image.crop((left, top, left + width, top + height))


class ImagesTest(PlanCase):
    def setUp(self):
        super().setUp()
        self.image = photograph(75, 110)
        self.image.save(self.folder / "a.png")

    def takes(self, height, width, channels=3, model="model.onnx"):
        self.model = model
        identity = make_model([node("Identity", ["x"], ["y"])], {}, [1, channels, height, width])
        onnx.save(identity, self.folder / model)

    def configure(self, kind=None, **keys):
        config = {"image_processor_type": kind, **keys}
        (self.folder / "preprocessor_config.json").write_text(json.dumps(config))

    def infer(self, *flags, samples="a.png"):
        words = ["infer", self.model, "--samples", samples, "--outputs", "out.npz", "--json"]
        command = [os.environ["ASSAY_COMMAND"], *words, *flags]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def fed(self, *flags, samples="a.png"):
        done = self.infer(*flags, samples=samples)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.result = json.loads(done.stdout)
        with np.load(self.folder / "out.npz") as outputs:
            return outputs["y"][0, 0].transpose(1, 2, 0)

    def check_refusal(self, message, *flags, samples="a.png"):
        done = self.infer(*flags, samples=samples)
        self.assertEqual((done.returncode, done.stderr.count("\n")), (2, 1), done.stderr)
        self.assertRegex(done.stderr, message)

    def check_levels(self, got, image, most=1.01):
        """Pillow rounds to bytes between its two passes, which is worth a level."""
        wanted = np.atleast_3d(np.asarray(image, float))
        self.assertEqual(got.shape, wanted.shape)
        self.assertLessEqual(np.abs(got - wanted).max(), most)
        self.assertLess(abs(np.mean(got - wanted)), 0.15)

    def check_imagenet(self, image):
        self.check_levels((self.fed() * STD + MEAN) * 255, image)

    def test_each_filter_shrinks_and_enlarges_as_pillows_does(self):
        for height, width in (25, 55), (32, 32), (150, 221):
            self.takes(height, width)
            for name in "nearest", "bilinear", "bicubic", "lanczos":
                with self.subTest(name=name, height=height):
                    wanted = self.image.resize((width, height), Image.Resampling[name.upper()])
                    got = self.fed(*BYTES, "--fit", "stretch", "--resample", name)
                    self.check_levels(got, wanted)

    def test_a_crop_and_a_letterbox_keep_the_aspect_ratio(self):
        self.takes(28, 28)
        got = self.fed(*BYTES, "--fit", "crop", "--crop-pct", "0.875")
        self.check_levels(got, centre(self.image.resize((46, 32), Image.BILINEAR), 28, 28))
        wanted = Image.new("RGB", (28, 28), (114,) * 3)
        wanted.paste(self.image.resize((28, 19), Image.BILINEAR), (0, 4))
        self.check_levels(self.fed(*BYTES, "--fit", "letterbox", "--pad-level", "114"), wanted)
        self.takes("h", "w")
        got = self.fed(*BYTES, "--fit", "crop", "--image-size", "20x55")
        self.check_levels(got, centre(self.image.resize((55, 37), Image.BILINEAR), 20, 55))
        self.takes(30, "w")
        self.check_levels(self.fed(*BYTES), self.image.resize((44, 30), Image.BILINEAR))

    def test_what_cannot_be_known_is_asked_for_by_its_flag(self):
        self.takes(28, 28)
        self.check_refusal("--pixel-range", "--fit", "crop")
        self.check_refusal("a.png: the image is 75x110.*--fit", *BYTES)
        self.check_refusal("--fit.*choose from", "--fit", "squash")
        self.check_refusal("--pad-level.*0 to 255", "--fit", "letterbox", "--pad-level", "256")
        self.takes(15, 22)
        got = self.fed("--mean", "127", "--std", "128")
        self.check_levels(got * 128 + 127, self.image.resize((22, 15), Image.BILINEAR))

    def test_every_orientation_is_turned_upright(self):
        self.takes("h", "w")
        for name in "b.jpg", "b.png":
            for orientation in range(1, 9):
                exif = Image.Exif()
                exif[ORIENTATION] = orientation
                self.image.save(self.folder / name, exif=exif)
                with self.subTest(name=name, orientation=orientation):
                    with Image.open(self.folder / name) as stored:
                        wanted = ImageOps.exif_transpose(stored)
                    self.check_levels(self.fed(*BYTES, samples=name), wanted)

    def test_every_kind_of_file_gives_the_models_channels(self):
        translucent = self.image.copy()
        translucent.putalpha(self.image.convert("L"))
        files = [encoded(self.image.convert(mode), "PNG") for mode in ("1", "L", "P")]
        files += [encoded(translucent.convert(mode), "PNG") for mode in ("LA", "RGBA")]
        files += [encoded(self.image.convert(mode), "JPEG") for mode in ("L", "CMYK")]
        files.append(encoded(self.image, "JPEG", progressive=True))
        for mode in "L", "RGB", "RGBA":
            self.takes("h", "w", len(mode))
            for number, file in enumerate(files):
                (self.folder / "b.png").write_bytes(file)
                with self.subTest(mode=mode, number=number):
                    wanted = Image.open(io.BytesIO(file)).convert(mode)
                    self.check_levels(self.fed(*BYTES, samples="b.png"), wanted)

    def test_damaged_and_huge_files_are_refused_but_quirks_are_not(self):
        self.takes("h", "w")
        png, jpeg = encoded(self.image, "PNG"), encoded(self.image, "JPEG")
        padded = jpeg.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1)
        header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", 20000, 20000, 8, 2, 0, 0, 0))
        for file, message in [
            (b"GIF89a", "not a PNG or JPEG"),
            (png[:-400], "cut short"),
            (jpeg[:-200], "cut short"),
            (jpeg[:-200] + jpeg[-2:], "cut short"),
            (padded[:-200], "cut short"),
            (png[:8] + header + png[33:], "pixels, not 20000x20000"),
        ]:
            (self.folder / "b.jpg").write_bytes(file)
            self.check_refusal(f"b.jpg: .*{message}", *BYTES, samples="b.jpg")
        os.truncate(self.folder / "b.jpg", 3 << 30)
        self.check_refusal("b.jpg: .*larger than 1 GiB", *BYTES, samples="b.jpg")
        (self.folder / "b.jpg").write_bytes(padded)
        self.check_levels(self.fed(*BYTES, samples="b.jpg"), Image.open(io.BytesIO(jpeg)))

    def test_a_config_is_read_as_its_class_reads_it(self):
        self.takes("h", "w")
        cropped = {"do_center_crop": True, "crop_size": 28}
        # The sizes, width first, are those that the classes of transformers resize to.
        for kind, keys, size, resample, crop in [
            (None, {"size": 28}, (28, 28), Image.BILINEAR, None),
            ("DeiT", {"size": 32, **cropped}, (32, 32), Image.BICUBIC, 28),
            ("CLIP", {"size": 32, **cropped}, (46, 32), Image.BICUBIC, 28),
            ("Bit", {"size": {"shortest_edge": 25}, **cropped}, (36, 25), Image.BICUBIC, 28),
            ("ConvNext", {"size": 28, "crop_pct": 0.8, "resample": 2}, (51, 35), 2, 28),
            (None, {"size": 28, "resample": 3.0}, (28, 28), Image.BICUBIC, None),
            ("ConvNext", {"size": 384, "crop_pct": 0.8}, (384, 384), Image.BICUBIC, None),
            ("PoolFormer", {"size": 28, **cropped}, (45, 31), Image.BICUBIC, 28),
            ("Levit", {"size": 28, **cropped}, (46, 32), Image.BICUBIC, 28),
            ("Detr", {"size": 40, "max_size": 50}, (50, 34), Image.BILINEAR, None),
            ("Siglip", {"size": {"height": 20, "width": 30}}, (30, 20), Image.BICUBIC, None),
            ("ViT", {"size": 28, "do_resize": False}, (110, 75), Image.BILINEAR, None),
        ]:
            with self.subTest(kind=kind, keys=keys):
                self.configure(kind and f"{kind}ImageProcessor", **keys, **IMAGENET)
                wanted = self.image.resize(size, resample)
                self.check_imagenet(centre(wanted, crop, crop) if crop else wanted)

    def test_a_configs_switches_decide_the_values(self):
        (self.folder / "onnx").mkdir()
        self.takes("h", "w", model="onnx/model.onnx")
        plain = {"do_resize": False, "do_center_crop": False}
        self.configure(**plain, do_rescale=False, do_normalize=False, **IMAGENET)
        self.check_levels(self.fed(), self.image, 0)
        self.configure(**plain, rescale_factor=2 / 255, image_mean=1, image_std=1)
        self.check_levels((self.fed() + 1) * 127.5, self.image, 1e-3)
        self.configure("MobileViTImageProcessor", **plain, **IMAGENET)
        self.check_levels(self.fed()[..., ::-1] * 255, self.image, 1e-3)
        self.assertEqual(self.result["provenance"]["inputs"][-1]["role"], "preprocessor")

    def test_flags_stand_in_for_each_part_of_a_config(self):
        self.takes(28, 28)
        stretched = self.image.resize((28, 28), Image.BILINEAR)
        self.configure("ViTImageProcessor", size=32, **IMAGENET)
        self.check_refusal("makes it 32x32, but the model takes 28x28.*--fit")
        self.check_levels((self.fed("--fit", "stretch") * STD + MEAN) * 255, stretched)
        self.configure("ViTImageProcessor", size=28, **IMAGENET)
        self.check_levels(self.fed("--mean", "127", "--std", "128") * 128 + 127, stretched)
        self.configure("NovelImageProcessor", size=28, **IMAGENET)
        self.check_refusal('preprocessor_config.json: .*"NovelImageProcessor".*--fit')
        self.check_refusal("--pixel-range", "--fit", "stretch")
        self.check_levels(self.fed("--fit", "stretch", *BYTES), stretched)

    def test_a_config_that_cannot_be_followed_is_refused_by_its_key(self):
        self.takes("h", "w")
        for keys, message in [
            ({"size": "large"}, '"size"'),
            ({"size": 1e30}, '"size"'),
            ({"size": {"longest_edge": 9}}, '"size"'),
            ({"crop_size": 20}, "both sides or the shorter one"),
            ({"crop_pct": 0}, '"crop_pct"'),
            ({"resample": 5}, '"resample"'),
            ({"do_resize": "yes"}, '"do_resize"'),
            ({"keep_aspect_ratio": True}, '"keep_aspect_ratio"'),
            ({"pad_size": 40}, '"pad_size"'),
            ({"image_mean": None}, '"image_mean"'),
            ({"image_std": [1, 1]}, "2 numbers"),
        ]:
            self.configure(**{"size": 28, **IMAGENET, **keys})
            self.check_refusal(f"preprocessor_config.json: .*{message}")
        (self.folder / "preprocessor_config.json").write_text('{"size": ')
        self.check_refusal("preprocessor_config.json: it is not JSON.*line 1")

    def test_a_result_keeps_the_prepared_picture_for_its_report(self):
        self.takes(28, 28)
        got = self.fed(*BYTES, "--fit", "crop", "--bgr", "--save", "result.json")
        (picture,) = self.result["pictures"]
        self.assertEqual((picture["least"], picture["greatest"]), (got.min(), got.max()))
        kept = Image.open(io.BytesIO(base64.b64decode(picture["png"]))).convert("RGB")
        self.check_levels(got[..., ::-1], kept, 0)
        if not os.path.exists(os.environ["ASSAY_COMMAND"] + "-gui"):
            self.skipTest("reports are drawn by the window's program")
        (self.folder / "a.png").unlink()
        command = [os.environ["ASSAY_COMMAND"], "report", "result.json", "--report", "report.html"]
        subprocess.run(command, cwd=self.folder, capture_output=True, check=True)
        page = (self.folder / "report.html").read_text()
        self.assertRegex(page, r"(?s)img-src data:.*data:image/png;base64.*>a\.png<")


if __name__ == "__main__":
    unittest.main()
