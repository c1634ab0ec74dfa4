"""The sparse model: templates make observations from cells of items, and features give those weights."""
