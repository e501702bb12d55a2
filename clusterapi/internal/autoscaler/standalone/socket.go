package standalone

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

// defaultSocket returns a fixed path, since the core's configuration must name it. Another user could have
// made its directory first, and could then replace our socket with their own. So it checks who owns the directory.
func defaultSocket() (string, error) {
	dir := filepath.Join(os.TempDir(), fmt.Sprint("scaletx-", os.Geteuid()))
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("there is no place for the default socket: %w", err)
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return "", err
	}
	if !isPrivateDir(info) {
		return "", fmt.Errorf("the default socket goes in %s, which is not a directory that only this user can enter", dir)
	}
	return filepath.Join(dir, "grpc.sock"), nil
}

func isPrivateDir(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	ownedByUs := ok && int(stat.Uid) == os.Geteuid()
	closedToOthers := info.Mode().Perm()&0o077 == 0
	return info.IsDir() && ownedByUs && closedToOthers
}

// listenPrivately sets the socket's mode through the umask. With a chmod afterwards, another
// user could connect in between, and keep that connection.
func listenPrivately(ctx context.Context, path string) (net.Listener, error) {
	removeStaleSocket(ctx, path)
	previous := syscall.Umask(0o077)
	defer syscall.Umask(previous)
	return new(net.ListenConfig).Listen(ctx, "unix", path)
}

// removeStaleSocket removes the socket of a process that was killed. It leaves any other file, and a socket that still answers.
func removeStaleSocket(ctx context.Context, path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	if conn, err := new(net.Dialer).DialContext(ctx, "unix", path); err == nil {
		_ = conn.Close()
		return
	}
	_ = os.Remove(path)
}
