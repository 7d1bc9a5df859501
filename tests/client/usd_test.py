"""OpenUSD checks what the command writes, and finds the same points through the root layer."""

import subprocess
import unittest
from pathlib import Path

import numpy
from numpy.testing import assert_allclose, assert_array_equal
from pxr import Usd, UsdGeom

from written_caches import FRAMES, run, truth, vectors


class OpenUsd(unittest.TestCase):
    def write(self, *flags):
        scratch = run(*flags)
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def open(self, name):
        check = subprocess.run(["usdchecker", name], cwd=self.folder, capture_output=True,
                               text=True)
        self.assertEqual(check.returncode, 0, check.stdout + check.stderr)
        self.assertNotIn("Warning", check.stdout + check.stderr)
        return Usd.Stage.Open(str(self.folder / name))

    def test_values_come_through_the_root_layer(self):
        self.write("--out", "a@é b.####.usda", "--out", "packed/####/a.usdc")
        self.assertEqual((self.folder / "packed/0001/a.usdc").read_bytes()[:8], b"PXR-USDC")
        for root in ("a@é b.usda", "packed/a.usdc"):
            stage = self.open(root)
            self.assertEqual((stage.GetStartTimeCode(), stage.GetEndTimeCode()), (-2, 3))
            prims = stage.GetDefaultPrim().GetChildren()
            kinds = [(prim.GetTypeName(), prim.GetCustomDataByKey("name")) for prim in prims]
            self.assertEqual(kinds, [("Points", 'wa/ter "é"'), ("Points", "1 spark"),
                                     ("Mesh", "flag"), ("PointInstancer", "plank")])
            counts = set()
            for frame in FRAMES:
                for index, prim in enumerate(prims):
                    rows = truth(self.folder, frame)
                    rows = rows[rows["object"] == index]
                    counts.add((index, len(rows)))

                    def get(name):
                        return numpy.array(prim.GetAttribute(name).Get(frame))
                    assert_array_equal(get("positions" if index == 3 else "points").reshape(-1, 3),
                                       vectors(rows))
                    assert_array_equal(get("velocities").reshape(-1, 3), vectors(rows, "v"))
                    assert_array_equal(get("primvars:id" if index == 2 else "ids"), rows["id"])
                    assert_array_equal(get("primvars:heat"), rows["heat"])
            self.assertIn((1, 0), counts)
            self.assertGreater(len(counts), 6)
            assert_allclose(UsdGeom.Points(prims[0]).GetWidthsAttr().Get(1), 0.04)
            self.assertEqual(UsdGeom.PrimvarsAPI(prims[0]).GetPrimvar("heat").GetInterpolation(),
                             "vertex")
            assert_array_equal(UsdGeom.Mesh(prims[2]).GetFaceVertexCountsAttr().Get(1), [4] * 25)

    def test_a_frame_opens_alone(self):
        self.write("--out", "a.usd", "--frames", "-2", "--surface", "mesh.usda")
        stage = self.open("a.usd")
        water = stage.GetDefaultPrim().GetChildren()[0]
        self.assertEqual(len(UsdGeom.Points(water).GetPointsAttr().Get(-2)), 1000)
        mesh = self.open("mesh.usda")
        self.assertEqual([prim.GetName() for prim in mesh.Traverse()], ["World", "flag"])

    def test_a_body_stands_right_with_z_up_and_falls_between_frames(self):
        self.write("--out", "a.#.usda", "--up", "z", "--unit", "cm", "--samples", "4")
        stage = self.open("a.usda")
        self.assertEqual((UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)),
                         ("Z", 0.01))
        plank = UsdGeom.PointInstancer(stage.GetPrimAtPath("/World/plank"))
        box = plank.ComputeExtentAtTime(-2, -2)
        assert_allclose(box, [[295, -10, 170], [305, 10, 230]], atol=0.05)
        stated = numpy.array(plank.GetExtentAttr().Get(-2))
        self.assertTrue((stated[0] <= box[0]).all() and (stated[1] >= box[1]).all())
        heights = [plank.GetPositionsAttr().Get(frame)[0][2] for frame in (1, 1.5, 2)]
        # A parabola's middle is g t² / 8 above its chord.
        assert_allclose(heights[1] - (heights[0] + heights[2]) / 2, 981 / 24**2 / 8, atol=5e-4)


if __name__ == "__main__":
    unittest.main()
