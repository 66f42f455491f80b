// Package parallel spreads independent tasks over threads.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Threads is the number of workers that For uses for the given tasks: the
// number asked for, or every processor if that is not positive.
func Threads(threads, tasks int) int {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return max(1, min(threads, tasks))
}

// For calls do for each task from 0 to tasks-1 and waits for them all. worker
// is below Threads(threads, tasks) and may index scratch space. For results
// that do not depend on the thread count, tasks write only to their own slots.
func For(threads, tasks int, do func(worker, task int)) {
	if Threads(threads, tasks) == 1 {
		for task := range tasks {
			do(0, task)
		}
		return
	}
	var next atomic.Int64
	work := func(worker int) {
		for task := int(next.Add(1)) - 1; task < tasks; task = int(next.Add(1)) - 1 {
			do(worker, task)
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < Threads(threads, tasks); worker++ {
		others.Go(func() { work(worker) })
	}
	work(0)
	others.Wait()
}

// Do is [For], with a function for each task.
func Do(threads int, tasks ...func()) {
	For(threads, len(tasks), func(_, task int) { tasks[task]() })
}
