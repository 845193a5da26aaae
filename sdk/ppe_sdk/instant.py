class Direction: pass
class InstantEdits: pass
