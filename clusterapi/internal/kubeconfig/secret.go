package kubeconfig

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// No error or log line may have any of a kubeconfig's content.

// CheckPath refuses a kubeconfig's own text, in any encoding, where source should have its path.
func CheckPath(source, path string) error {
	// No file name is that long.
	const longestName = 255
	if strings.ContainsAny(path, "\n{") || len(path) > 4*longestName || len(path) > longestName && !strings.Contains(path, ".") && !strings.HasPrefix(path, "/") {
		return fmt.Errorf("%s looks like the text of a kubeconfig; put that in a file, and give its path", source)
	}
	return nil
}

var lineNumber = regexp.MustCompile(`yaml: (line \d+)`)

// Safe replaces an error from parsing a kubeconfig, which can quote any part of it. It returns any other as it is.
func Safe(err error) error {
	if !strings.Contains(err.Error(), "error loading config file") {
		return err
	}
	if found := lineNumber.FindStringSubmatch(err.Error()); found != nil {
		return fmt.Errorf("it is not valid YAML, at %s", found[1])
	}
	return errors.New(`it is not a valid kubeconfig; "kubectl config view" says why`)
}

// Public returns a server's address without any user name and password.
func Public(server string) string {
	u, err := url.Parse(server)
	if err != nil || u.Host == "" {
		return server[strings.LastIndex(server, "@")+1:]
	}
	u.User = nil
	return u.String()
}
