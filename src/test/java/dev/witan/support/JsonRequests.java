package dev.witan.support;

import java.util.List;

/** Bodies for the JSON routes on which Witan and etcd's gateway agree. They use ' for ". */
public final class JsonRequests {
  /** A body that is refused because of the field. */
  public record Wrong(String route, String field, String body) {}

  public record Right(String route, String body) {}

  public static final List<Wrong> WRONG =
      List.of(
          new Wrong("/v3/kv/put", "value", "{'key':'YQ==','value':8080}"),
          new Wrong("/v3/kv/put", "value", "{'key':'YQ==','value':true}"),
          new Wrong("/v3/kv/put", "value", "{'key':'YQ==','value':['MQ==']}"),
          new Wrong("/v3/kv/put", "value", "{'key':'YQ==','value':{}}"),
          new Wrong("/v3/kv/put", "value", "{'key':'YQ==','value':'two words'}"),
          new Wrong("/v3/kv/put", "prev_kv", "{'key':'YQ==','prev_kv':'true'}"),
          new Wrong("/v3/kv/put", "prevKv", "{'key':'YQ==','prevKv':1}"),
          new Wrong("/v3/kv/put", "lease", "{'key':'YQ==','lease':[0]}"),
          new Wrong("/v3/kv/put", "lease", "{'key':'YQ==','lease':''}"),
          new Wrong("/v3/kv/range", "limit", "{'key':'YQ==','limit':1.5}"),
          new Wrong("/v3/kv/range", "limit", "{'key':'YQ==','limit':9223372036854775808}"),
          new Wrong("/v3/kv/range", "limit", "{'key':'YQ==','limit':1e-999999999}"),
          new Wrong("/v3/kv/range", "sort_order", "{'key':'YQ==','sort_order':'descend'}"),
          new Wrong("/v3/kv/range", "sort_order", "{'key':'YQ==','sort_order':'2'}"),
          new Wrong("/v3/kv/range", "sort_order", "{'key':'YQ==','sort_order':['DESCEND']}"),
          new Wrong("/v3/kv/range", "sort_order", "{'key':'YQ==','sort_order':4294967297}"),
          new Wrong(
              "/v3/kv/txn",
              "compare[1].result",
              "{'compare':[{'key':'YQ=='},{'key':'YQ==','result':'greater'}],"
                  + "'success':[{'request_put':{'key':'YQ=='}}]}"),
          new Wrong("/v3/kv/txn", "compare", "{'compare':{}}"),
          new Wrong("/v3/kv/txn", "success[0].request_put", "{'success':[{'request_put':[]}]}"),
          new Wrong(
              "/v3/kv/txn",
              "success[0].request_txn.success[0].request_put.key",
              "{'success':[{'request_txn':{'success':[{'request_put':{'key':1234}}]}}]}"),
          new Wrong(
              "/v3/watch",
              "create_request.filters[1]",
              "{'create_request':{'key':'YQ==','filters':['NOPUT','nodelete']}}"),
          new Wrong("/v3/watch", "create_request.key", "{'create_request':{'key':1234}}"),
          new Wrong("/v3/lease/keepalive", "ID", "{'ID':[7]}"),
          new Wrong("/v3/lock/lock", "name", "{'name':1234}"),
          new Wrong("/v3/election/observe", "name", "{'name':false}"),
          new Wrong("/v3/maintenance/alarm", "action", "{'action':'deactivate'}"),
          new Wrong("/v3/cluster/member/remove", "ID", "{'ID':-1}"),
          new Wrong("/v3/cluster/member/remove", "ID", "{'ID':18446744073709551616}"),
          new Wrong("/v3/cluster/member/update", "peerURLs[0]", "{'ID':1,'peerURLs':[5]}"),
          new Wrong("/v3/auth/role/add", "name", "{'name':5}"),
          new Wrong(
              "/v3/auth/role/grant",
              "perm.permType",
              "{'name':'r','perm':{'key':'YQ==','permType':'write'}}"));

  /** To be sent in this order. */
  public static final List<Right> RIGHT =
      List.of(
          new Right("/v3/kv/put", "{'key':'YQ==','value':null,'lease':null,'prev_kv':null}"),
          new Right("/v3/kv/put", "{'key':'YQ==','value':'MTIz\\nNDU2\\r\\n','lease':'0'}"),
          new Right("/v3/kv/put", "{'key':'Yg==','value':'MQ==','value':'Mg==','prevKv':true}"),
          new Right("/v3/kv/put", "{'key':'Yw==','other':{'value':[8080,{}]},'Value':1}"),
          new Right("/v3/kv/range", "{'key':'YQ==','range_end':'eg==','sort_order':null}"),
          new Right("/v3/kv/range", "{'key':'YQ==','rangeEnd':'eg==','limit':2,'sortOrder':2}"),
          new Right("/v3/kv/range", "{'key':'YQ==','limit':'-1','sort_target':'MOD'}"),
          new Right("/v3/kv/range", "{'key':'YQ==','limit':9223372036854775807}"),
          new Right("/v3/kv/txn", "{'compare':null,'success':[],'failure':null}"),
          new Right(
              "/v3/kv/txn",
              "{'compare':[{'key':'YQ==','target':2,'result':'GREATER','mod_revision':'1'}],"
                  + "'success':[{'requestRange':{'key':'YQ==','keys_only':true}}]}"),
          new Right("/v3/lease/grant", "{'ID':'-7','TTL':600}"),
          new Right("/v3/lease/leases", "null"));

  private JsonRequests() {}
}
