"""FKNN-DPC's assignment of points to centres (Xie et al., 2016)."""
