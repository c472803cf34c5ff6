#!/bin/sh
# Starts real daemons, runs three applications on them, and then a command: ../isolated.sh cluster.sh COMMAND...
#
# There are a KDC, a standby and an active ResourceManager, a NodeManager and both history servers. Hadoop's pages want
# TLS and Kerberos. Each daemon has a JVM of its own, since in the mini cluster one web application displaces the rest.
set -eu
[ "$(ip -o link | wc -l)" = 1 ] || { echo "run this through isolated.sh, where loopback is the only network" >&2; exit 1; }
module=$(dirname "$(realpath "$0")")
spark=$(realpath "$module/../spark-tez")
work=$module/target/run
rm -rf "$work"
mkdir -p "$work/events"
cd "$work"

JAVA_HOME=$(dirname "$(dirname "$(realpath "$(command -v java)")")")
JAVA_TOOL_OPTIONS=$(grep -v "^#" "$spark/jvm.options" | paste -s -d " ")
JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS -Djdk.net.hosts.file=$spark/hosts -Djava.io.tmpdir=$work -Dwork=$work"
CLASSPATH=$module/conf:$module/../mapreduce/target/classes:$(cat "$module/../mapreduce/target/classpath")
export JAVA_HOME JAVA_TOOL_OPTIONS CLASSPATH HADOOP_CONF_DIR="$module/conf" SPARK_LOCAL_IP=127.0.0.1
export KRB5_CONFIG="$module/conf/krb5.conf" KRB5_KDC_PROFILE="$module/conf/krb5.conf" KRB5CCNAME="FILE:$work/tickets"

start_kdc() {
    kdb5_util create -s -P "$(openssl rand -hex 16)"
    for principal in http:HTTP/localhost operator:operator; do
        kadmin.local -q "addprinc -randkey ${principal#*:}"
        kadmin.local -q "ktadd -k ${principal%:*}.keytab ${principal#*:}"
    done
    krb5kdc -n &
    openssl rand -hex 16 >signature
}

make_certificates() {
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=authority -keyout ca.key -out ca.pem
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout server.key -out server.pem -CA ca.pem \
        -CAkey ca.key -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE
    openssl pkcs12 -export -in server.pem -inkey server.key -out server.p12 -passout pass:for-this-test
}

# daemon NAME JAVA-ARGUMENT...
daemon() {
    name=$1
    shift
    java "-Djava.security.krb5.conf=$KRB5_CONFIG" "$@" >"$name.log" 2>&1 &
}

await_port() {
    timeout 300 sh -c "until ss -ltnH 'sport = :$1' | grep -q .; do sleep 1; done"
}

# sleep_job QUEUE ARGUMENT...
sleep_job() {
    queue=$1
    shift
    java org.apache.hadoop.mapreduce.SleepJob "-Dmapreduce.job.queuename=$queue" \
        -Dmapreduce.map.java.opts='-Xmx300m -Dtoken=must-not-be-stored' "$@"
}

spark_job() {
    HADOOP_USER_NAME=carmen java -cp "$spark/target/spark/pyspark/jars/*:$module/conf" org.apache.spark.deploy.SparkSubmit \
        --master yarn --deploy-mode cluster --queue adhoc --name quarterly-figures --num-executors 1 \
        --conf "spark.yarn.jars=local:$spark/target/spark/pyspark/jars/*" --conf "spark.yarn.stagingDir=file:$work/spark" \
        --conf spark.eventLog.enabled=true --conf "spark.eventLog.dir=file:$work/events" --conf spark.ui.enabled=false \
        --conf spark.eventLog.rolling.enabled=true --conf spark.eventLog.compress=true \
        --conf spark.example.connection=must-not-be-stored \
        --class yarnsim.sparktez.SparkApplication "local:$spark/target/spark.jar" brief
}

run_applications() {
    for id in rm1 rm2; do
        daemon $id org.apache.hadoop.yarn.server.resourcemanager.ResourceManager -Dyarn.resourcemanager.ha.id=$id
    done
    await_port 18033
    await_port 28033
    java org.apache.hadoop.yarn.client.cli.RMAdminCLI -transitionToActive rm2
    daemon node org.apache.hadoop.yarn.server.nodemanager.NodeManager
    daemon history org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer
    daemon spark-history -cp "$spark/target/spark/pyspark/jars/*" "-Dspark.history.fs.logDirectory=file:$work/events" \
        -Dspark.history.fs.update.interval=1s org.apache.spark.deploy.history.HistoryServer
    await_port 10020
    await_port 18080
    sleep_job batch -m 4 -r 1 -mt 8000 -rt 4000
    sleep_job adhoc -Dmapreduce.job.ubertask.enable=true -m 2 -r 0 -mt 5000
    spark_job
    timeout 60 sh -c "until curl -s 'localhost:18080/api/v1/applications?status=completed' | grep -q id; do sleep 1; done"
}

trap 'echo "failed: see the logs in $work" >&2' EXIT
{ start_kdc; make_certificates; run_applications; } >log 2>&1
trap - EXIT
"$@"
