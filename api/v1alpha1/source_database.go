package v1alpha1

import "cmp"

// SourceDatabase is a database that an import reads.
type SourceDatabase struct {
	// A Secret with a postgres://, mysql:// or mariadb:// URI and, for TLS, any of ca.crt, tls.crt and tls.key.
	// The command line takes --source-url instead.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	SecretName string `json:"secretName"`
	// The Secret's key that holds the URI. Default: uri.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	// +optional
	SecretKey string `json:"secretKey,omitempty"`

	// URL is what the command line gives in place of the Secret. No manifest, status or fingerprint holds it.
	URL string `json:"-"`
}

// Key is the Secret's key that holds the URI.
func (d *SourceDatabase) Key() string { return cmp.Or(d.SecretKey, "uri") }

// IsDatabase reports whether the rows come from a query or a table, and not from files.
func (p Place) IsDatabase() bool { return p.Query != "" || p.Table != "" }
