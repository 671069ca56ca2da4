package job

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Obstacle is what keeps a worker from starting. It goes away by itself once its cause does.
type Obstacle struct {
	Reason  string
	Message string
	// Stalled says that waiting will not help: someone has to change something.
	Stalled bool
}

// The reasons of an Obstacle.
const (
	ReasonQuotaInUse          = "QuotaInUse"
	ReasonOverQuota           = "OverQuota"
	ReasonOverLimitRange      = "OverLimitRange"
	ReasonOverCap             = "OverCap"
	ReasonJobRefused          = "JobRefused"
	ReasonPodRefused          = "PodRefused"
	ReasonPodSecurity         = "PodSecurity"
	ReasonQueued              = "Queued"
	ReasonUnschedulable       = "Unschedulable"
	ReasonSecretNotFound      = "SecretNotFound"
	ReasonSecretKeyNotFound   = "SecretKeyNotFound"
	ReasonConfigMapNotFound   = "ConfigMapNotFound"
	ReasonClaimNotFound       = "ClaimNotFound"
	ReasonSlowStart           = "SlowStart"
	ReasonMountFailed         = "MountFailed"
	ReasonImagePullFailed     = "ImagePullFailed"
	ReasonContainerNotStarted = "ContainerNotStarted"
)

// IsMissing reports whether the obstacle is something that the pod names, and that does not exist.
func (o *Obstacle) IsMissing() bool {
	missing := []string{ReasonSecretNotFound, ReasonSecretKeyNotFound, ReasonConfigMapNotFound, ReasonClaimNotFound}
	return slices.Contains(missing, o.Reason)
}

func waiting(reason, format string, args ...any) *Obstacle {
	return &Obstacle{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func stalled(reason, format string, args ...any) *Obstacle {
	return &Obstacle{Reason: reason, Message: fmt.Sprintf(format, args...), Stalled: true}
}

// Kubernetes gives these causes only as text. A text that matches none is passed on as it is.
var (
	podName          = regexp.MustCompile(`^(\(combined from similar events\): )?Error creating: (pods "[^"]*" is forbidden: )?`)
	denial           = regexp.MustCompile(`is forbidden|is invalid|denied the request`)
	missingSecret    = regexp.MustCompile(`secrets? "([^"]+)" not found`)
	missingKey       = regexp.MustCompile(`volume "([^"]+)".*non-existent secret key: (\S+)`)
	missingConfigMap = regexp.MustCompile(`configmaps? "([^"]+)" not found`)
	missingClaim     = regexp.MustCompile(`persistentvolumeclaim "([^"]+)" not found`)
)

// Refused explains why the API server would not create a Job.
func Refused(err error) *Obstacle {
	switch {
	case quotaInUse(err.Error()):
		return waiting(ReasonQuotaInUse, "the Job was refused: %v", err)
	case apierrors.IsInternalError(err):
		// What follows a webhook's name can differ with each try, and each change of status brings another.
		text, _, _ := strings.Cut(err.Error(), ": failed to call webhook")
		return waiting(ReasonJobRefused, "the Job was refused: %s", text)
	}
	return stalled(ReasonJobRefused, "the Job was refused: %v", err)
}

// refusedPod explains a Job's FailedCreate event, which is all that shows of a pod that was not admitted.
func refusedPod(event *corev1.Event) *Obstacle {
	// The pod's name differs with each try, and would change status for nothing.
	text := podName.ReplaceAllString(event.Message, "")
	switch {
	case pastQuota(text):
		return stalled(ReasonOverQuota, "the worker's pod, as admission leaves it, can never fit: %s", text)
	case quotaInUse(text):
		return waiting(ReasonQuotaInUse, "the worker's pod was refused: %s", text)
	case strings.Contains(text, "violates PodSecurity"):
		return stalled(ReasonPodSecurity, "the worker's pod %s", text)
	case strings.Contains(text, "serviceaccount") && strings.Contains(text, "not found"), !denial.MatchString(event.Message):
		// With no denial it is a conflict over a quota, a timeout or a webhook that is down.
		return waiting(ReasonPodRefused, "the worker's pod was refused: %s", text)
	default:
		return stalled(ReasonPodRefused, "the worker's pod was refused: %s", text)
	}
}

// pendingPod explains why a pod has not started, or returns nil if nothing is known to be wrong.
func pendingPod(pod *corev1.Pod, warning *corev1.Event, now time.Time) *Obstacle {
	if scheduled := condition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		if name := missingClaim.FindStringSubmatch(scheduled.Message); name != nil {
			return waiting(ReasonClaimNotFound, "PersistentVolumeClaim %q does not exist in this namespace", name[1])
		}
		cause, _, _ := strings.Cut(scheduled.Message, " preemption:")
		return waiting(ReasonUnschedulable, "no node can take the worker's pod: %s", cause)
	}
	for _, container := range pod.Status.ContainerStatuses {
		state := container.State.Waiting
		if state == nil {
			continue
		}
		switch state.Reason {
		case "", "ContainerCreating", "PodInitializing":
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "RegistryUnavailable":
			failed := waiting(ReasonImagePullFailed, "the worker's image %q cannot be pulled; the operator's admin chooses it: %s",
				container.Image, state.Message)
			// A busy registry fails a pull or two, and a stall would fail a GitOps sync for that.
			failed.Stalled = state.Reason == "ErrImageNeverPull" || state.Reason == "InvalidImageName" || !now.Before(Overdue(pod))
			return failed
		default:
			failed := waiting(ReasonContainerNotStarted, "the worker's container cannot start: %s: %s", state.Reason, state.Message)
			// A busy runtime fails a try or two as well; a fault in the configuration stays.
			failed.Stalled = state.Reason == "CreateContainerConfigError" || !now.Before(Overdue(pod))
			return failed
		}
	}
	// A warning outlives its cause. This condition holds once the volumes are mounted and the sandbox is up.
	warned := warning != nil && condition(pod, corev1.PodReadyToStartContainers).Status != corev1.ConditionTrue
	switch {
	case warned && warning.Reason == failedSandbox:
		return waiting(ReasonSlowStart, "the node cannot set up the worker's pod: %s", warning.Message)
	case warned:
		return unmounted(pod, warning.Message)
	case !now.Before(Overdue(pod)):
		return waiting(ReasonSlowStart, "the worker is slow to start; see `kubectl describe pod %s`", pod.Name)
	}
	return nil
}

// unmounted names a missing Secret, key or ConfigMap from the kubelet's words, since the operator may not read them.
func unmounted(pod *corev1.Pod, text string) *Obstacle {
	if name := missingSecret.FindStringSubmatch(text); name != nil {
		return waiting(ReasonSecretNotFound, "Secret %q does not exist in this namespace", name[1])
	}
	if name := missingConfigMap.FindStringSubmatch(text); name != nil {
		return waiting(ReasonConfigMapNotFound, "ConfigMap %q does not exist in this namespace", name[1])
	}
	if key := missingKey.FindStringSubmatch(text); key != nil {
		for _, volume := range pod.Spec.Volumes {
			if volume.Name == key[1] && volume.Secret != nil {
				return waiting(ReasonSecretKeyNotFound, "Secret %q has no key %q; add it, or set database.secretKey",
					volume.Secret.SecretName, key[2])
			}
		}
	}
	return waiting(ReasonMountFailed, "a volume of the worker cannot be mounted: %s", text)
}

// condition returns the pod's condition of that type, or the zero value.
func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}
