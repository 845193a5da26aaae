"""The edit for any text that has no trained one: PPE's Predict, then a solve on the atlas."""
