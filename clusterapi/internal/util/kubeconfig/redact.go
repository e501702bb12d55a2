package kubeconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

// A kubeconfig holds credentials, so no error or log line may have any of its content.

// CheckPath refuses a kubeconfig's own text, in any encoding, where source should have its path.
func CheckPath(source, path string) error {
	// No file name is that long.
	const longestName = 255
	for _, file := range filepath.SplitList(path) {
		looksLikeYAMLOrJSON := strings.ContainsAny(file, "\n{")
		looksLikeBase64 := len(file) > longestName && !strings.Contains(file, ".") && !filepath.IsAbs(file)
		if looksLikeYAMLOrJSON || looksLikeBase64 {
			return fmt.Errorf("%s looks like the text of a kubeconfig; put that in a file, and give its path", source)
		}
	}
	return nil
}

// clientcmd flattens most of these errors into text, so only their text tells them apart.
var (
	lineNumber = regexp.MustCompile(`yaml: (line \d+)`)
	unreadable = regexp.MustCompile(`error loading config file "[^"]*": (?:open|read) .*?: (permission denied|is a directory)`)
	fileField  = regexp.MustCompile(`unable to read (client-key|client-cert|certificate-authority)`)
)

// Safe replaces an error from loading a kubeconfig that can quote a part of it. It returns any other as it is.
func Safe(err error) error {
	if err == nil {
		return nil
	}
	pathErr, _ := errors.AsType[*fs.PathError](err)
	switch text := err.Error(); {
	case lineNumber.MatchString(text):
		return fmt.Errorf("it is not valid YAML, at %s", lineNumber.FindStringSubmatch(text)[1])
	case unreadable.MatchString(text):
		return fmt.Errorf("it cannot be read: %s", unreadable.FindStringSubmatch(text)[1])
	case strings.Contains(text, "error loading config file"):
		return errors.New(`it is not a valid kubeconfig; "kubectl config view" says why`)
	case fileField.MatchString(text):
		return fmt.Errorf("its %s is not the path of a file that can be read; the content itself goes in the field that ends in -data", fileField.FindStringSubmatch(text)[1])
	case strings.Contains(text, "proxy-url"):
		return errors.New("its proxy-url is not an http, https or socks5 URL")
	case pathErr != nil && pathErr.Op == "open":
		return fmt.Errorf("its tokenFile cannot be read: %w", pathErr.Err)
	}
	return err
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
