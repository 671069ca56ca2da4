package record

import "io"

// A compressed stream may expand to freeExpansion whatever its size, and beyond that maxRatio times.
const (
	maxRatio      = 500
	freeExpansion = 256 << 20
)

// CheckExpansion refuses a decompression bomb.
func CheckExpansion(compressed, expanded int64) error {
	if expanded > freeExpansion && expanded/maxRatio > compressed {
		return Refuse(0, "it expands more than the limit of %d times: if it is genuine, decompress it first", maxRatio)
	}
	return nil
}

// LimitExpansion applies CheckExpansion to a stream, given how much of its input is used up.
func LimitExpansion(expanded io.Reader, compressed func() int64) io.Reader {
	return &expansion{in: expanded, compressed: compressed}
}

type expansion struct {
	in         io.Reader
	compressed func() int64
	expanded   int64
}

func (e *expansion) Read(p []byte) (int, error) {
	if err := CheckExpansion(e.compressed(), e.expanded); err != nil {
		return 0, err
	}
	n, err := e.in.Read(p)
	e.expanded += int64(n)
	return n, err
}
