<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>host</groupId>
  <artifactId>host</artifactId>
  <version>1.0</version>
  <description>A host that brings its own protobuf or gRPC, and pins nothing for Witan</description>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencyManagement>
    <dependencies>
      <!-- Any host needs this, since Pekko refuses mixed versions. -->
      <dependency>
        <groupId>org.apache.pekko</groupId>
        <artifactId>pekko-bom_2.13</artifactId>
        <version>1.2.1</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>5.14.4</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.4</version>
        <configuration>
          <argLine>-XX:TieredStopAtLevel=1 -Dexpected.jars=${expected.jars}</argLine>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <!-- In each, the host's own library comes first, so that its versions win over Witan's. -->
  <profiles>
    <profile>
      <id>pekko-grpc</id>
      <properties>
        <expected.jars>protobuf-java-3.25.5.jar,grpc-api-1.67.1.jar</expected.jars>
      </properties>
      <dependencies>
        <dependency>
          <groupId>org.apache.pekko</groupId>
          <artifactId>pekko-grpc-runtime_2.13</artifactId>
          <version>1.1.1</version>
          <exclusions>
            <exclusion>
              <groupId>org.apache.pekko</groupId>
              <artifactId>pekko-http-cors_2.13</artifactId>
            </exclusion>
          </exclusions>
        </dependency>
        <dependency>
          <groupId>dev.witan</groupId>
          <artifactId>witan</artifactId>
          <version>0.1.0</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>protobuf-4</id>
      <properties>
        <expected.jars>protobuf-java-4.36.2.jar</expected.jars>
      </properties>
      <dependencies>
        <dependency>
          <groupId>com.google.protobuf</groupId>
          <artifactId>protobuf-java</artifactId>
          <version>4.36.2</version>
        </dependency>
        <dependency>
          <groupId>dev.witan</groupId>
          <artifactId>witan</artifactId>
          <version>0.1.0</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
