"""The body model: its mesh, skinning and measurements."""
