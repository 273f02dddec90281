package main

import (
	"math"
	"os"
)

// peakMemory is unknown: Windows does not report it for a process that has ended.
func peakMemory(*os.ProcessState) float64 { return math.NaN() }

func forgetPeakMemory() {}
