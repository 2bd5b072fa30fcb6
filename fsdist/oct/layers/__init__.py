"""Where the skin's outer and inner layer lie.

Each band of three B-scans is searched on its own, in four steps:

1. Its voxels become grey levels (`intensity`), summed in columns of 3x3 A-scans (`ascans`), and
   averaged in coarse cells whose unit is the band's own contrast (`cells`).
2. A small network gives each cell the odds that it holds the outer layer, and those that it holds
   the glass. A second does so for the inner layer, in the cells under the outer (`scoring`).
3. Each layer is the most likely path along x through those odds (`paths`).
4. Each column places its layer to a part of a voxel, near that path (`refining`, `glass`).

`candidates` runs these. `surfaces` then keeps a layer where the odds around are in its favour, and
fits the smooth surfaces of Sousedik and Busch (2014) to it (`network`).
"""
