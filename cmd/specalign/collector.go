package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector has garbage collected once it comes to 48 MiB, or to 60% of what is live if that is more.
// By default it may equal what is live, which costs a small run CPU and a large one memory.
// It runs again after each collection.
func paceCollector() {
	const leastRoom, mib = 48, 1 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(max(60, int(100*leastRoom*mib/max(live[0].Value.Uint64(), 4*mib))))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}
