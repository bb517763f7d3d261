"""Editor features: plain functions from a snapshot to data. Positions count from 0, in code points."""
