"""The page that shows the system at work, and the same picture as a video. See docs/demo.md."""
