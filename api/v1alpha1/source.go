package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Source is where the rows are, and how to read them.
type Source struct {
	Place   `json:",inline"`
	Reading `json:",inline"`
}

// Place says which files to read. The ledger goes by their content, so moving
// or renaming a file does not load it again.
type Place struct {
	// The volume that holds `path`. The command line reads `path` beside the manifest instead.
	// +optional
	Volume *Volume `json:"volume,omitempty"`
	// A file or a glob, relative to the volume.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Path string `json:"path,omitempty"`
	// An s3://, gs://, azblob://, sftp:// or https:// address, in place of `path`. All but https:// may be a glob.
	// +kubebuilder:validation:MaxLength=4096
	// +kubebuilder:validation:Pattern=`^(s3|gs|azblob|sftp|https)://`
	// +optional
	URL string `json:"url,omitempty"`
	// A Secret with the credentials for `url`, and the endpoint that they are for.
	// Default: the pod's own identity. The command line uses its environment instead.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	CredentialsSecretName string `json:"credentialsSecretName,omitempty"`
	// What to do when a glob matches several files: All (default) loads them as
	// one source, Newest only the latest, Each every file not yet applied, in name order.
	// +optional
	Files Files `json:"files,omitempty"`
	// A SELECT whose rows are the source, in place of `path`. It runs on `database`, or else on the target's.
	// +optional
	Query string `json:"query,omitempty"`
	// A table or a view of `database`, written as in that server's SQL, in place of `path`.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Table string `json:"table,omitempty"`
	// Another PostgreSQL, or a MySQL or MariaDB, for `query` or `table` to read.
	// +optional
	Database *SourceDatabase `json:"database,omitempty"`
	// What must be true of the source before anything is written.
	// +optional
	Expect *Expect `json:"expect,omitempty"`
}

// Expect guards against the wrong file, a stale one or part of one.
type Expect struct {
	// The exact number of records.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Rows *int64 `json:"rows,omitempty"`
	// The SHA-256 of the file as it is stored, in hexadecimal. The source must be one file.
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{64}$`
	// +optional
	SHA256 string `json:"sha256,omitempty"`
	// How long ago the newest file may have been modified, such as 26h.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(h|m|s)){1,3}$`
	// +optional
	MaxAge *metav1.Duration `json:"maxAge,omitempty"`
	// A regular expression for each file's last record, which is then not data. Its group `count` must be the
	// number of records, `lines` that of all lines, and a group named after a field that field's total.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Trailer string `json:"trailer,omitempty"`
}

// Files chooses among the files that a glob matches.
// +kubebuilder:validation:Enum=All;Newest;Each
type Files string

// The values of Files.
const (
	FilesAll    Files = "All"
	FilesNewest Files = "Newest"
	FilesEach   Files = "Each"
)

// Volume is a claim or a ConfigMap in the resource's namespace.
//
// +kubebuilder:validation:ExactlyOneOf=claimName;configMapName
type Volume struct {
	// A PersistentVolumeClaim.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ClaimName string `json:"claimName,omitempty"`
	// A ConfigMap; its keys are the file names.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ConfigMapName string `json:"configMapName,omitempty"`
}

// Reading says how bytes become cells, and cells values.
type Reading struct {
	// CSV, XLSX, JSONL, Parquet, XML, Fixed, or COPY for PostgreSQL's text format. Default: from the extension, through .gz, .zst and .zip; else CSV.
	// +kubebuilder:validation:Enum=CSV;XLSX;JSONL;Parquet;XML;Fixed;COPY
	// +optional
	Format string `json:"format,omitempty"`
	// The file to read, or a glob for it, in a zip archive that holds several.
	// +optional
	Member string `json:"member,omitempty"`
	// The name of a workbook's sheet, or a glob for several. Default: the visible one whose header best fits the table.
	// +optional
	Sheet string `json:"sheet,omitempty"`
	// The name of the XML element that holds one record, or a path that ends in it, such as Order/Line. Default: the one whose children best fit the table.
	// +optional
	RecordElement string `json:"recordElement,omitempty"`
	// The keys that lead to a JSON file's records, such as data.items, or "." for the top. A last key
	// that ends in *, as in items.children*, holds more records inside each. Default: where the table's columns are.
	// +optional
	RecordPath string `json:"recordPath,omitempty"`
	// XML elements that are always a JSON array, even in a record that has only one.
	// +optional
	Lists []string `json:"lists,omitzero"`
	// What separates the fields of a CSV file. Default: whichever of comma,
	// semicolon, tab and pipe gives the table's column names.
	// +kubebuilder:validation:MaxLength=8
	// +optional
	Delimiter string `json:"delimiter,omitempty"`
	// The character that encloses a CSV field. Default: ". Empty: fields are never enclosed.
	// +kubebuilder:validation:MaxLength=1
	// +optional
	Quote *string `json:"quote,omitempty"`
	// The character, such as a backslash, that makes the next quote, delimiter or
	// line break part of a CSV field. A doubled quote always stands for a quote.
	// +kubebuilder:validation:MaxLength=1
	// +optional
	Escape string `json:"escape,omitempty"`
	// What ends a CSV record, such as "&|\n". Other line breaks are then data.
	// +kubebuilder:validation:MaxLength=16
	// +optional
	RecordTerminator string `json:"recordTerminator,omitempty"`
	// A line break ends a CSV record only once it has all its fields, as bcp reads it.
	// +optional
	Multiline *bool `json:"multiline,omitempty"`
	// Accepts a record that lacks its last fields, or has empty ones too many.
	// +optional
	PadRecords *bool `json:"padRecords,omitempty"`
	// The fields of a Fixed record, from left to right.
	// +kubebuilder:validation:MaxItems=16384
	// +optional
	Layout []LayoutField `json:"layout,omitzero"`
	// The bytes in each record of a Fixed file that has no line ends.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1048576
	// +optional
	RecordLength int32 `json:"recordLength,omitempty"`
	// The character set of a text file, such as windows-1252. Default: UTF-8. A byte-order mark wins.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Encoding string `json:"encoding,omitempty"`
	// False: the file has no header, and its fields are the table's columns in order. Default: true, but for COPY.
	// +optional
	Header *bool `json:"header,omitempty"`
	// The names of the fields, for a file that has no header.
	// +kubebuilder:validation:MaxItems=16384
	// +optional
	FieldNames []string `json:"fieldNames,omitzero"`
	// How many lines come before the header. Default: those above the row that holds the table's column names.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	SkipLines *int32 `json:"skipLines,omitempty"`
	// How many lines at the end are not data, counted up from the last that is not empty.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	SkipFooterLines *int32 `json:"skipFooterLines,omitempty"`
	// Fields in which an empty cell repeats the value above it.
	// +optional
	FillDown []string `json:"fillDown,omitzero"`
	// Removes white space from both ends of every cell. A cell left with nothing is empty.
	// +optional
	Trim *bool `json:"trim,omitempty"`
	// Words that stand for an empty cell, such as "NULL".
	// +optional
	NullValues []string `json:"nullValues,omitzero"`
	// The decimal separator. Default: judged from each column's values.
	// +kubebuilder:validation:Enum=".";","
	// +optional
	DecimalSeparator string `json:"decimalSeparator,omitempty"`
	// How dates are written, such as DD/MM/YYYY. Default: judged from each column's values.
	// +optional
	DateFormat string `json:"dateFormat,omitempty"`
	// The first of the hundred years that YY in a `dateFormat` stands for. Default: 1970.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=9900
	// +optional
	TwoDigitYearsFrom int32 `json:"twoDigitYearsFrom,omitempty"`
	// How bytea cells are written. Default: PostgreSQL's forms, and bare hex digits are rejected.
	// +kubebuilder:validation:Enum=Hex;Base64;Escape
	// +optional
	BinaryFormat string `json:"binaryFormat,omitempty"`
	// The zone of timestamps that name none, such as Europe/Zagreb. Default: the database's.
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// LayoutField is a field of a fixed-width record.
type LayoutField struct {
	// With no name the field is filler, and is not read.
	// +optional
	Name string `json:"name,omitempty"`
	// In characters or, with `recordLength`, in bytes.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1048576
	Width int32 `json:"width"`
	// Text, or a number: Zoned digits, Packed (COMP-3) or Binary (COMP). Default: Text, or Zoned if it has `decimals`.
	// +kubebuilder:validation:Enum=Text;Zoned;Packed;Binary
	// +optional
	Type string `json:"type,omitempty"`
	// How many of a number's digits come after an implied decimal point.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	Decimals int32 `json:"decimals,omitempty"`
}
