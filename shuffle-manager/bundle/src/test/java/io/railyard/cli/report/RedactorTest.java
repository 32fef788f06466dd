package io.railyard.cli.report;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

final class RedactorTest {
  private final Redactor redactor =
      new Redactor(
          List.of("node7.corp.example", "192.0.2.7"),
          List.of("spark", "al", "/home/Al Smith", "p@ss;w(or)d", "/", ""));

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "cannot connect to 198.51.100.12:7400: refused|cannot connect to [hidden]:7400: refused",
        "refused: other.example/198.51.100.12:7400|refused: [hidden]",
        "to [2001:db8::1%eth0]:7400|to [[hidden]]:7400",
        "to ::1, or ::ffff:198.51.100.12|to [hidden], or [hidden]",
        "GID fe80:0000:0000:0000:0202:c9ff:fe00:0001 is gone|GID [hidden] is gone",
        "GID:fe80::202:c9ff:fe00:1|GID:[hidden]",
        "NODE7 and node7.corp.example and node7.lab|[hidden] and [hidden] and [hidden]",
        "user al, or spark, may not|user [hidden], or [hidden], may not",
        "cannot load /home/Al Smith/lib/x.so|cannot load [hidden]",
        "cannot open /Users/bo/x or ../bo/y|cannot open [hidden] or [hidden]",
        "cannot open /dev/shm/bo or /proc/1/root/home/bo|cannot open [hidden] or [hidden]",
        "bad s3a://key:se=cr,et@bucket/folder|bad [hidden]",
        "bad spark://master:7077|bad [hidden]",
        "it is 'p@ss;w(or)d'|it is '[hidden]'",
        "token 0123456789abcdef0123456789abcdef|token [hidden]",
        "GPU-8932f937-d72c-4106-c12f-20bd9faed9f6|GPU-[hidden]"
      })
  void hides(String text, String cleaned) {
    assertThat(redactor.clean(text)).isEqualTo(cleaned);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "mlx5_0:1: ibv_reg_mr failed: Input/output error",
        "not allowed by spark.shuffle.railyard.lanes",
        "cannot load libibverbs.so.1: the total is 8m",
        "Let this user read and write /dev/infiniband/uverbs*.",
        "and mount /proc. It needs UCX 1.18.0"
      })
  void keepsWhatExplainsAFailure(String text) {
    assertThat(redactor.clean(text)).isEqualTo(text);
  }

  @Test
  void aShortValueIsLookedForOnlyIfItIsASecret() {
    assertThat(
            Redactor.sensitiveValues(
                Map.of("UCX_TLS", "tcp", "a.flag", "false", "DB_PASSWORD", "abc", "SITE", "paris")))
        .containsExactlyInAnyOrder("abc", "paris");
  }
}
