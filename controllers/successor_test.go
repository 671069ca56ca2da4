package controllers

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestTheJobAfterACrashReportsWhatTheCrashedOneFinished(t *testing.T) {
	s := newSite(t)
	s.batch("")
	first := s.next("")
	first.end(corev1.ContainerStateTerminated{ExitCode: 137})
	equal(s, "the token", s.next("", first).task.Token, first.task.Token)
}

// No garbage collector runs here, so every deletion orphans.
func TestARecreatedResourceStopsTheWorkerOfTheOldOne(t *testing.T) {
	s := newSite(t)
	s.batch("")
	orphan := s.next("").start()
	s.await("Running")

	s.delete(s.object())
	s.batch("")
	s.await("run 1 Pending/Stopping", "previous run")
	s.awaitJobs(0)
	orphan.stopped(4)
	s.next("", orphan).succeed()
	s.await("run 1 Succeeded")
}
