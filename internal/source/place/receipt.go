package place

// Receipt says what one version of a remote file held when it was downloaded.
type Receipt struct {
	// Address is a hash of the file's whole address, which may hold a signature.
	Address string
	Version string
	SHA256  string
	Size    int64
}
