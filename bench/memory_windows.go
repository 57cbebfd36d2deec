package main

import "math"

// peakMegabytes is unknown: Windows does not keep it past a process's end.
func (p process) peakMegabytes() float64 { return math.NaN() }
