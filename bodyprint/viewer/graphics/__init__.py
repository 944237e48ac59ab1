"""The 2D pictures, which the page and the video share."""
