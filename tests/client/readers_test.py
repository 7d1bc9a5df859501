"""VTK and OpenVDB open what the command writes, and find the same points."""

import unittest
from pathlib import Path
from xml.etree import ElementTree

import numpy
import pyopenvdb
from numpy.testing import assert_allclose, assert_array_equal
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOGeometry import vtkOBJReader
from vtkmodules.vtkIOPLY import vtkPLYReader
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

from written_caches import FRAMES, run, truth, vectors


def read(kind, path):
    reader = kind()
    reader.SetFileName(str(path))
    reader.Update()
    return reader.GetOutput()


class Readers(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.scratch = run("--out", 'a&"b.#.vtp', "--out", "{object}/#.vtp", "--out", "#.obj",
                          "--out", "{object}/#.vdb", "--surface", "mesh.#.obj",
                          "--surface-objects", "flag")
        cls.addClassCleanup(cls.scratch.cleanup)
        cls.folder = Path(cls.scratch.name)

    def test_vtk_finds_every_frame_of_the_collection(self):
        sets = ElementTree.parse(self.folder / 'a&"b.pvd').findall("*/DataSet")
        self.assertEqual([round(24 * float(each.get("timestep"))) for each in sets], list(FRAMES))
        for frame, each in zip(FRAMES, sets):
            data = read(vtkXMLPolyDataReader, self.folder / each.get("file"))
            rows = truth(self.folder, frame)
            values = data.GetPointData()
            assert_array_equal(vtk_to_numpy(data.GetPoints().GetData()), vectors(rows))
            assert_array_equal(vtk_to_numpy(values.GetVectors()), vectors(rows, "v"))
            for name in ("id", "object", "heat"):
                assert_array_equal(vtk_to_numpy(values.GetArray(name)), rows[name])
            assert_allclose(vtk_to_numpy(values.GetArray("radius")), 0.02)
            self.assertEqual(data.GetNumberOfPolys(), 25)
            self.assertEqual(data.GetNumberOfVerts(), len(rows) - 36)

    def test_vtk_opens_an_empty_frame(self):
        data = read(vtkXMLPolyDataReader, self.folder / "1 spark/-2.vtp")
        self.assertEqual(data.GetNumberOfPoints(), 0)
        self.assertGreater(read(vtkXMLPolyDataReader, self.folder / "1 spark/1.vtp")
                           .GetNumberOfPoints(), 0)

    def test_vtk_reads_obj_and_ply(self):
        rows = truth(self.folder, 1)
        ply = read(vtkPLYReader, self.folder / "truth/1.ply")
        assert_array_equal(vtk_to_numpy(ply.GetPoints().GetData()), vectors(rows))
        for name, wanted in (("1.obj", rows[numpy.argsort(rows["object"], kind="stable")]),
                             ("mesh.1.obj", rows[rows["object"] == 2])):
            obj = read(vtkOBJReader, self.folder / name)
            assert_array_equal(vtk_to_numpy(obj.GetPoints().GetData()), vectors(wanted))
            self.assertEqual(obj.GetNumberOfPolys(), 25)
            assert_allclose(numpy.diff(obj.GetCell(24).GetBounds())[0], 0.04, rtol=0.01)

    def test_openvdb_finds_the_liquids_volume_place_and_momentum(self):
        for frame in (-2, 3):
            rows = truth(self.folder, frame)
            rows = rows[rows["object"] == 0]
            path = str(self.folder / 'wa_ter _é_' / f"{frame}.vdb")
            density, velocity = (pyopenvdb.read(path, name) for name in ("density", "velocity"))
            self.assertEqual(density.gridClass, "fog volume")
            voxels = [(each.min, each.value) for each in density.citerOnValues()]
            shares = numpy.array([value for _, value in voxels])
            self.assertAlmostEqual(shares.sum() / len(rows), 1, places=4)
            places = [density.transform.indexToWorld(at) for at, _ in voxels]
            assert_allclose(numpy.average(places, 0, shares), vectors(rows).mean(0), atol=1e-5)
            speeds = [velocity.getConstAccessor().getValue(at) for at, _ in voxels]
            assert_allclose(numpy.average(speeds, 0, shares), vectors(rows, "v").mean(0), atol=1e-5)
            if frame == -2:
                self.assertAlmostEqual(density.getConstAccessor().getValue((5, 5, 5)), 1, places=5)

    def test_openvdb_opens_an_empty_frame(self):
        grids, _ = pyopenvdb.readAll(str(self.folder / "1 spark/-2.vdb"))
        self.assertEqual([grid.activeVoxelCount() for grid in grids], [0, 0])


if __name__ == "__main__":
    unittest.main()
