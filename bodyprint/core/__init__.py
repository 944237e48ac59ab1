"""The algorithm that every command drives. Start with pipeline.py."""
