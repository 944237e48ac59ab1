"""Fitted shapes to decisions about who somebody is."""
