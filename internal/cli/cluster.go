package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"

	"longshore.dev/longshore/api/v1alpha1"
)

// clusterFlags say how to reach the cluster, as kubectl's do.
type clusterFlags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

func (f *clusterFlags) bind(command *cobra.Command) {
	command.Flags().StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig file (default: as for kubectl)")
	command.Flags().StringVar(&f.overrides.CurrentContext, "context", "", "the kubeconfig context")
	command.Flags().StringVarP(&f.overrides.Context.Namespace, "namespace", "n", "", "the resource's namespace (default: the context's)")
}

var plurals = map[string]string{v1alpha1.KindImportBatch: "importbatches", v1alpha1.KindConversionRun: "conversionruns"}

// clusterResource is a resource as the API server last served it.
type clusterResource struct {
	*unstructured.Unstructured
	client dynamic.ResourceInterface
}

// find returns the one resource of that name among the kinds. instead says how to do without a cluster.
func (f *clusterFlags) find(ctx context.Context, name, instead string, kinds ...string) (*clusterResource, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("no cluster is configured; with none, use %s", instead)
	}
	if err != nil {
		return nil, err
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, err
	}
	cluster, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	var found *clusterResource
	for _, kind := range kinds {
		client := cluster.Resource(v1alpha1.GroupVersion.WithResource(plurals[kind])).Namespace(namespace)
		object, err := client.Get(ctx, name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
		case err != nil:
			return nil, fmt.Errorf("%w; with no cluster, use %s", err, instead)
		case found != nil:
			return nil, usagef("namespace %s has an ImportBatch and a ConversionRun named %s: choose with --kind", namespace, name)
		default:
			found = &clusterResource{object, client}
		}
	}
	if found == nil {
		return nil, fmt.Errorf("namespace %s has no %s named %s", namespace, strings.Join(kinds, " or "), name)
	}
	return found, nil
}

// status is that of either kind: an ImportBatch's has no steps.
func (r *clusterResource) status() (v1alpha1.ConversionRunStatus, error) {
	var status v1alpha1.ConversionRunStatus
	fields, _ := r.Object["status"].(map[string]any)
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status)
	return status, err
}

func (r *clusterResource) refresh(ctx context.Context) error {
	latest, err := r.client.Get(ctx, r.GetName(), metav1.GetOptions{})
	if err == nil {
		r.Unstructured = latest
	}
	return err
}

// annotate changes one annotation and leaves the spec alone, so that GitOps sees no drift.
// The patch holds only for the version that change saw, so it never overwrites another's.
func (r *clusterResource) annotate(ctx context.Context, key string, change func(old string) string) error {
	// Each write of status is a conflict too, and a busy run has many.
	patience := wait.Backoff{Steps: 30, Duration: 20 * time.Millisecond, Jitter: 5}
	return retry.RetryOnConflict(patience, func() error {
		if err := r.refresh(ctx); err != nil {
			return err
		}
		patch, err := json.Marshal(map[string]metav1.ObjectMeta{"metadata": {
			ResourceVersion: r.GetResourceVersion(), Annotations: map[string]string{key: change(r.GetAnnotations()[key])},
		}})
		if err != nil {
			return err
		}
		_, err = r.client.Patch(ctx, r.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "longshore"})
		return err
	})
}
