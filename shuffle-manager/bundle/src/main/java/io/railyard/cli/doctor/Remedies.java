package io.railyard.cli.doctor;

import io.railyard.spark.conf.SparkValues;
import java.util.List;
import java.util.regex.Pattern;

/** What to do about the cause that a lane gives. */
final class Remedies {
  private record Rule(String subjects, String cause, String remedy) {}

  private static final String ANY = ".*";

  /** The first rule that matches is used. */
  private static final List<Rule> RULES =
      List.of(
          new Rule(ANY, "not allowed by", "Allow it in " + SparkValues.PREFIX + "lanes."),
          new Rule(
              ANY,
              "jffi",
              "Point java.io.tmpdir at a folder that is writable and not mounted noexec."),
          new Rule(
              ANY,
              "native calls need",
              "Use Linux on x86-64 or AArch64. Elsewhere tcp carries everything."),
          new Rule(
              "ucx",
              "cannot load|too old",
              "The lane is optional. For it, install UCX 1.18 or later, and name its libucp.so.0 in"
                  + " "
                  + SparkValues.PREFIX
                  + "ucx.library unless the dynamic linker finds it."),
          new Rule("ucx", "encrypt", "Use verbs, which works with encryption."),
          new Rule(
              "ucx", "", "Check ucx_info -d, UCX_TLS and UCX_NET_DEVICES. The lane needs x86-64."),
          new Rule(
              "verbs",
              "libibverbs",
              "Install rdma-core's libraries: libibverbs1 and ibverbs-providers on Debian and"
                  + " Ubuntu, libibverbs on Red Hat."),
          new Rule(
              "verbs",
              "no RDMA device",
              "If the host has an adapter, load its driver and ib_uverbs, and install its provider"
                  + " (ibverbs-providers). In a container, pass /dev/infiniband in."),
          new Rule(
              "verbs",
              "memlock",
              "Run ulimit -l unlimited before Spark starts, set LimitMEMLOCK=infinity in its"
                  + " systemd unit, or give its container IPC_LOCK."),
          new Rule("verbs", "was not found", "Correct " + SparkValues.PREFIX + "verbs.devices."),
          new Rule(
              "verbs",
              "the port is",
              "Bring the link up, and check the cable and the switch. InfiniBand also needs a"
                  + " subnet manager."),
          new Rule(
              "verbs",
              "no GID",
              "Give the port's interface an IP address, or correct "
                  + SparkValues.PREFIX
                  + "verbs.gid.index."),
          new Rule(
              "verbs", "ibv_open_device", "Let this user read and write /dev/infiniband/uverbs*."),
          new Rule(
              "verbs",
              "",
              "Check that ib_read_bw works here. On RoCE, check "
                  + SparkValues.PREFIX
                  + "verbs.gid.index and that UDP port 4791 is open."),
          new Rule(
              "cma",
              "",
              "Under ptrace scope 1, set "
                  + SparkValues.PREFIX
                  + "cma.ptracer=true. Under 2 or 3, lower kernel.yama.ptrace_scope. In a"
                  + " container, allow process_vm_readv. Where shm is usable, nothing is lost"
                  + " without it."),
          new Rule(
              "shm",
              "",
              "Allow memfd_create, leave room for the memory cap in the container's limit, and"
                  + " mount /proc. The java program must have no setuid bit or file capabilities."),
          new Rule(
              "cuda-ipc|gpu",
              "cannot load the NVIDIA.*(no ROCm|libamdhip64|needs ROCm)",
              "For GPU memory, install the NVIDIA driver, or ROCm 6 or 7 and set ROCM_PATH. In a"
                  + " container, use the vendor's container runtime."),
          new Rule(
              "cuda-ipc|gpu",
              "cannot load the NVIDIA.*/dev/kfd",
              "For an AMD GPU, load amdgpu, and put this user in the group of /dev/kfd, usually"
                  + " render. In a container, pass /dev/kfd and /dev/dri in."),
          new Rule(
              "cuda-ipc|gpu",
              "",
              "Check nvidia-smi and CUDA_VISIBLE_DEVICES, or rocminfo and HIP_VISIBLE_DEVICES, and "
                  + SparkValues.PREFIX
                  + "gpu.device and gpu.reserve."),
          new Rule("gpudirect", "gpu.direct", "Set it to true."),
          new Rule(
              "gpudirect",
              "peer memory",
              "For NVIDIA, run modprobe nvidia_peermem. For AMD, install an RDMA stack with peer"
                  + " memory, and ROCm's amdgpu. Without it, GPU memory is staged through the"
                  + " host."),
          new Rule("gpudirect", "", "See gpu and verbs."),
          new Rule(ANY, "", "Check that processes may connect over loopback."));

  private Remedies() {}

  static String of(String subject, String cause) {
    return RULES.stream()
        .filter(
            rule ->
                subject.matches(rule.subjects())
                    && Pattern.compile(rule.cause()).matcher(cause).find())
        .findFirst()
        .orElseThrow()
        .remedy();
  }
}
