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
