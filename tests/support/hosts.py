"""A real sshd and a real Dask cluster on loopback, and a way to tell that processes have ended."""

import getpass
import os
import pwd
import select
import socket
import subprocess
import sys
import threading
from contextlib import closing, suppress

import anyio
import psutil

from tests.support.programs import lacking, program
from tests.support.runs import until


def free_port():
    with closing(socket.create_server(("127.0.0.1", 0))) as server:
        return server.getsockname()[1]


def end(processes):
    """Only ever given what a test started."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


class ProcessTracker:
    """A FIFO that is held open by all that a script starts. It reads to its end only when they have all ended."""

    def __init__(self, path):
        os.mkfifo(path)
        self.path, self._fifo = path, os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self.hold = f"exec 9> '{path}'"
        # The third is in no process group of ours, and has none of our variables.
        self.detach = f"{self.hold}; sleep 600 & setsid sleep 600 & (setsid env -i sleep 600 &); echo >&9"

    async def started(self):
        await anyio.wait_readable(self._fifo)
        assert os.read(self._fifo, 1) == b"\n"

    def wait_for_start(self):
        select.select([self._fifo], [], [])
        assert os.read(self._fifo, 1) == b"\n"

    def all_ended(self):
        with suppress(BlockingIOError):
            while os.read(self._fifo, 100):
                pass
            return True
        return False

    async def ended(self):
        while not self.all_ended():
            await anyio.wait_readable(self._fifo)

    def wait_for_end(self):
        while not self.all_ended():
            select.select([self._fifo], [], [])


def keygen(path):
    subprocess.run([program("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


class Sshd:
    """Has sshd's defaults, but for its keys. `config` has it as the Host `box`."""

    def __init__(self, folder, more=""):
        folder.mkdir(parents=True)
        self.folder, self.port, self.config = folder, free_port(), folder / "config"
        (folder / "known_hosts").write_text(f"127.0.0.1 {keygen(folder / 'host_key')}")
        keygen(folder / "key")
        (folder / "sshd_config").write_text(
            f'{more}\nListenAddress 127.0.0.1:{self.port}\nHostKey "{folder}/host_key"\nPidFile none\nStrictModes no\n'
            f'AuthorizedKeysFile "{folder}/key.pub"\nSetEnv "HOME={folder}" "PATH={os.environ["PATH"]}" WHERE=far\n'
        )
        self.config.write_text(self.entry("box"))
        self.start()

    def entry(self, name, port=None):
        return (
            f"Host {name}\nHostName 127.0.0.1\nPort {port or self.port}\nUser {getpass.getuser()}\nIdentityAgent none\n"
            f'IdentityFile "{self.folder}/key"\nUserKnownHostsFile "{self.folder}/known_hosts" "{self.folder}/absent"\n'
        )

    def table(self, **more):
        return {"ssh": "box", "ssh_config": str(self.config), **more}

    def start(self):
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)  # its package leaves this to the init system
        if pwd.getpwuid(os.geteuid()).pw_shell.endswith(("nologin", "false")):
            lacking("a login shell for this account")
        argv = [program("sshd"), "-De", "-f", self.folder / "sshd_config"]
        self._process = psutil.Popen(argv, stderr=subprocess.PIPE, text=True)
        said = []
        while "Server listening" not in (line := self._process.stderr.readline()):
            said.append(line)
            assert line, said
        threading.Thread(target=self._process.communicate, daemon=True).start()

    def connections(self):
        return self._process.children()

    def kill(self):
        """The server and its connections, but nothing that they ran."""
        with suppress(psutil.NoSuchProcess):
            end([self._process, *(each for each in self._process.children(recursive=True) if "sshd" in _name(each))])
            self._process.wait()


def _name(process):
    with suppress(psutil.NoSuchProcess):
        return process.name()
    return ""


class Proxy:
    """A TCP proxy. Once cut, its connections stay open and carry nothing; new ones work."""

    def __init__(self, port):
        self._server, self._target = socket.create_server(("127.0.0.1", 0)), port
        self.port, self._sockets, self._cuts = self._server.getsockname()[1], [], 0
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._cuts += 1

    def close(self):
        for each in (self._server, *self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                pair = self._server.accept()[0], socket.create_connection(("127.0.0.1", self._target))
                self._sockets += pair
                for ends in (pair, pair[::-1]):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=(*ends, self._cuts), daemon=True).start()

    def _carry(self, source, target, cuts):
        with suppress(OSError):
            while (data := source.recv(2**16)) and cuts == self._cuts:
                target.sendall(data)
            if cuts == self._cuts:
                target.shutdown(socket.SHUT_WR)


class Cluster:
    """Dask's own programs, which listen on nothing but loopback."""

    def __init__(self, folder, workers=2, threads=1, tls=None):
        folder.mkdir(parents=True)
        self.folder, self.port, self.threads, self.workers = folder, free_port(), threads, []
        self.address = f"{'tls' if tls else 'tcp'}://127.0.0.1:{self.port}"
        self._options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self._options += ["--tls-ca-file", tls, "--tls-cert", tls, "--protocol", "tls"] if tls else []
        self.scheduler = self._start("scheduler", "--port", str(self.port))
        starting = [self._start_worker() for _ in range(workers)]
        self._await(self.scheduler, "Scheduler at")
        self.workers += [self._await(worker, "Registered to") for worker in starting]

    def table(self, **more):
        return {"dask": self.address, **more}

    def add_worker(self):
        self.workers.append(self._await(self._start_worker(), "Registered to"))

    def kill_worker_that_runs(self, name):
        busy = until(lambda: [each for each in self.workers if name in map(_name, each.children(recursive=True))])[0]
        self.workers.remove(busy)
        end([busy])

    def kill(self):
        end([*self.workers, self.scheduler])

    def _start_worker(self):
        return self._start("worker", self.address, "--no-nanny", "--nthreads", str(self.threads), "--memory-limit", "0")

    def _start(self, role, *arguments):
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "TMPDIR": str(self.folder), "WHERE": "far"}
        env["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"
        argv = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *self._options]
        return psutil.Popen(argv, cwd=self.folder, env=env, stderr=subprocess.PIPE, text=True)

    def _await(self, process, words):
        said = []
        while words not in (line := process.stderr.readline()):
            said.append(line)
            assert line, said
        threading.Thread(target=process.communicate, daemon=True).start()
        return process
