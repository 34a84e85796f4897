<configuration>
  <!-- Tests provoke faults on purpose. To see the log, run with -Dtest.log=info. -->
  <appender name="stderr" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <pattern>%d{HH:mm:ss.SSS} %-5level %X{member} %logger{0}: %msg%n</pattern>
    </encoder>
  </appender>
  <root level="${test.log:-off}">
    <appender-ref ref="stderr"/>
  </root>
</configuration>
