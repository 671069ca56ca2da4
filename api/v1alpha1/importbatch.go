package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ImportBatch loads one source into one PostgreSQL table, exactly once.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
// +kubebuilder:resource:shortName=ib,categories=longshore
// +kubebuilder:printcolumn:name="Table",type=string,JSONPath=`.spec.target.table`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Percent",type=integer,JSONPath=`.status.progress.percent`
// +kubebuilder:printcolumn:name="Read",type=integer,JSONPath=`.status.rows.read`
// +kubebuilder:printcolumn:name="Rejected",type=integer,JSONPath=`.status.rows.rejected`
// +kubebuilder:printcolumn:name="Schedule",type=string,JSONPath=`.spec.schedule`
// +kubebuilder:printcolumn:name="Next Run",type=string,JSONPath=`.status.nextRunTime`
// +kubebuilder:printcolumn:name="Last Success",type=date,JSONPath=`.status.lastSuccessTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
type ImportBatch struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// What to load, where to, and how.
	Spec ImportBatchSpec `json:"spec"`
	// How far the load has come. It mirrors the ledger in the target database.
	// +optional
	// +kubebuilder:default={}
	Status Status `json:"status,omitzero"`
}

// ImportBatchSpec is an import with the settings that both kinds share.
//
// +kubebuilder:validation:XValidation:rule="has(self.source)",message="source is required"
// +kubebuilder:validation:XValidation:rule="has(self.target) && has(self.target.table)",message="target.table is required"
type ImportBatchSpec struct {
	Settings `json:",inline"`
	Import   `json:",inline"`
}

// ImportBatchList is a list of ImportBatches.
//
// +kubebuilder:object:root=true
type ImportBatchList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ImportBatch `json:"items"`
}
