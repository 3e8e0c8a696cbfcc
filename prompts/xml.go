package prompts

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// staysXML returns an error if an XML file was well-formed, and is not after an
// edit. A file of several elements in a row may get more beside them.
func staysXML(before, after file) error {
	if !slices.Contains(strings.Split(strings.ToLower(before.name), ".")[1:], "xml") {
		return nil
	}
	was, wasErr := countRoots(before.text)
	now, err := countRoots(after.text)
	switch {
	case wasErr == nil && err != nil:
		return fmt.Errorf("the file would no longer be well-formed XML; write &amp; for & and &lt; for <, and close each tag (%w)", err)
	case wasErr == nil && was == 1 && now != 1:
		return errors.New("the file would no longer be well-formed XML; put the new text inside its outermost element")
	}
	return nil
}

// countRoots counts the elements and stretches of text that no element holds.
func countRoots(text string) (int, error) {
	d := xml.NewDecoder(strings.NewReader(text))
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // text is decoded already
	for roots := 0; ; {
		token, err := d.Token()
		switch token := token.(type) {
		case xml.StartElement:
			roots, err = roots+1, d.Skip()
		case xml.CharData:
			if len(bytes.TrimSpace(token)) > 0 {
				roots++
			}
		}
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			return 0, err
		}
	}
}
