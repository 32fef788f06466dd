package io.railyard.transport.lane.verbs;

import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The parts of {@code verbs.h} that we use, on 64-bit Linux. A test checks every value against the
 * header.
 */
final class Abi {
  /** C expressions, and the value that each must have. */
  static final Map<String, Long> ASSUMED = new LinkedHashMap<>();

  /** An unsigned integer or pointer member. */
  record Member(int offset, int size) {}

  static final int DEVICE_ATTR = struct("ibv_device_attr", 232);
  static final Member MAX_MR_SIZE = member("ibv_device_attr", "max_mr_size", 80, 8);
  static final Member MAX_QP_WR = member("ibv_device_attr", "max_qp_wr", 112, 4);
  static final Member MAX_CQE = member("ibv_device_attr", "max_cqe", 132, 4);
  static final Member MAX_QP_RD_ATOM = member("ibv_device_attr", "max_qp_rd_atom", 144, 4);
  static final Member MAX_QP_INIT_RD_ATOM =
      member("ibv_device_attr", "max_qp_init_rd_atom", 156, 4);
  static final Member ATOMIC_CAP = member("ibv_device_attr", "atomic_cap", 164, 4);
  static final Member PHYS_PORT_CNT = member("ibv_device_attr", "phys_port_cnt", 227, 1);
  static final Member TRANSPORT_TYPE = member("ibv_device", "transport_type", 20, 4);

  static final int PORT_ATTR = struct("ibv_port_attr", 52);
  static final Member PORT_STATE = member("ibv_port_attr", "state", 0, 4);
  static final Member ACTIVE_MTU = member("ibv_port_attr", "active_mtu", 8, 4);
  static final Member GID_TBL_LEN = member("ibv_port_attr", "gid_tbl_len", 12, 4);
  static final Member MAX_MSG_SZ = member("ibv_port_attr", "max_msg_sz", 20, 4);
  static final Member PKEY_TBL_LEN = member("ibv_port_attr", "pkey_tbl_len", 32, 2);
  static final Member LID = member("ibv_port_attr", "lid", 34, 2);
  static final Member ACTIVE_WIDTH = member("ibv_port_attr", "active_width", 43, 1);
  static final Member ACTIVE_SPEED = member("ibv_port_attr", "active_speed", 44, 1);
  static final Member LINK_LAYER = member("ibv_port_attr", "link_layer", 46, 1);
  static final Member PORT_FLAGS = member("ibv_port_attr", "flags", 47, 1);
  static final int GID = assume("sizeof(union ibv_gid)", 16);

  // These three calls are inline in the header, and reach the provider through the context.
  static final Member POLL_CQ = member("ibv_context", "ops.poll_cq", 96, 8);
  static final Member REQ_NOTIFY_CQ = member("ibv_context", "ops.req_notify_cq", 104, 8);
  static final Member POST_SEND = member("ibv_context", "ops.post_send", 208, 8);
  static final Member ASYNC_FD = member("ibv_context", "async_fd", 268, 4);
  static final Member CHANNEL_FD = member("ibv_comp_channel", "fd", 8, 4);
  static final Member LKEY = member("ibv_mr", "lkey", 36, 4);
  static final Member RKEY = member("ibv_mr", "rkey", 40, 4);
  static final Member QP_NUM = member("ibv_qp", "qp_num", 52, 4);

  static final int ASYNC_EVENT = struct("ibv_async_event", 16);
  static final Member EVENT_PORT = member("ibv_async_event", "element.port_num", 0, 4);
  static final Member EVENT_TYPE = member("ibv_async_event", "event_type", 8, 4);

  static final int QP_INIT_ATTR = struct("ibv_qp_init_attr", 64);
  static final Member SEND_CQ = member("ibv_qp_init_attr", "send_cq", 8, 8);
  static final Member RECV_CQ = member("ibv_qp_init_attr", "recv_cq", 16, 8);
  static final Member MAX_SEND_WR = member("ibv_qp_init_attr", "cap.max_send_wr", 32, 4);
  static final Member MAX_RECV_WR = member("ibv_qp_init_attr", "cap.max_recv_wr", 36, 4);
  static final Member MAX_SEND_SGE = member("ibv_qp_init_attr", "cap.max_send_sge", 40, 4);
  static final Member MAX_RECV_SGE = member("ibv_qp_init_attr", "cap.max_recv_sge", 44, 4);
  static final Member QP_TYPE = member("ibv_qp_init_attr", "qp_type", 52, 4);

  static final int QP_ATTR = struct("ibv_qp_attr", 144);
  static final Member QP_STATE = member("ibv_qp_attr", "qp_state", 0, 4);
  static final Member PATH_MTU = member("ibv_qp_attr", "path_mtu", 8, 4);
  static final Member RQ_PSN = member("ibv_qp_attr", "rq_psn", 20, 4);
  static final Member SQ_PSN = member("ibv_qp_attr", "sq_psn", 24, 4);
  static final Member DEST_QP_NUM = member("ibv_qp_attr", "dest_qp_num", 28, 4);
  static final Member ACCESS_FLAGS = member("ibv_qp_attr", "qp_access_flags", 32, 4);
  static final Member DGID_HIGH =
      member("ibv_qp_attr", "ah_attr.grh.dgid.global.subnet_prefix", 56, 8);
  static final Member DGID_LOW =
      member("ibv_qp_attr", "ah_attr.grh.dgid.global.interface_id", 64, 8);
  static final Member SGID_INDEX = member("ibv_qp_attr", "ah_attr.grh.sgid_index", 76, 1);
  static final Member HOP_LIMIT = member("ibv_qp_attr", "ah_attr.grh.hop_limit", 77, 1);
  static final Member TRAFFIC_CLASS = member("ibv_qp_attr", "ah_attr.grh.traffic_class", 78, 1);
  static final Member DLID = member("ibv_qp_attr", "ah_attr.dlid", 80, 2);
  static final Member SERVICE_LEVEL = member("ibv_qp_attr", "ah_attr.sl", 82, 1);
  static final Member IS_GLOBAL = member("ibv_qp_attr", "ah_attr.is_global", 85, 1);
  static final Member AH_PORT = member("ibv_qp_attr", "ah_attr.port_num", 86, 1);
  static final Member PKEY_INDEX = member("ibv_qp_attr", "pkey_index", 120, 2);
  static final Member MAX_RD_ATOMIC = member("ibv_qp_attr", "max_rd_atomic", 126, 1);
  static final Member MAX_DEST_RD_ATOMIC = member("ibv_qp_attr", "max_dest_rd_atomic", 127, 1);
  static final Member MIN_RNR_TIMER = member("ibv_qp_attr", "min_rnr_timer", 128, 1);
  static final Member QP_PORT = member("ibv_qp_attr", "port_num", 129, 1);
  static final Member ACK_TIMEOUT = member("ibv_qp_attr", "timeout", 130, 1);
  static final Member RETRY_CNT = member("ibv_qp_attr", "retry_cnt", 131, 1);

  static final int SEND_WR = struct("ibv_send_wr", 128);
  static final Member WR_ID = member("ibv_send_wr", "wr_id", 0, 8);
  static final Member WR_NEXT = member("ibv_send_wr", "next", 8, 8);
  static final Member SG_LIST = member("ibv_send_wr", "sg_list", 16, 8);
  static final Member NUM_SGE = member("ibv_send_wr", "num_sge", 24, 4);
  static final Member OPCODE = member("ibv_send_wr", "opcode", 28, 4);
  static final Member SEND_FLAGS = member("ibv_send_wr", "send_flags", 32, 4);
  static final Member RDMA_ADDR = member("ibv_send_wr", "wr.rdma.remote_addr", 40, 8);
  static final Member RDMA_RKEY = member("ibv_send_wr", "wr.rdma.rkey", 48, 4);
  static final Member ATOMIC_ADDR = member("ibv_send_wr", "wr.atomic.remote_addr", 40, 8);
  static final Member COMPARE_ADD = member("ibv_send_wr", "wr.atomic.compare_add", 48, 8);
  static final Member SWAP = member("ibv_send_wr", "wr.atomic.swap", 56, 8);
  static final Member ATOMIC_RKEY = member("ibv_send_wr", "wr.atomic.rkey", 64, 4);

  static final int SGE = struct("ibv_sge", 16);
  static final Member SGE_ADDR = member("ibv_sge", "addr", 0, 8);
  static final Member SGE_LENGTH = member("ibv_sge", "length", 8, 4);
  static final Member SGE_LKEY = member("ibv_sge", "lkey", 12, 4);

  static final int WC = struct("ibv_wc", 48);
  static final Member WC_ID = member("ibv_wc", "wr_id", 0, 8);
  static final Member WC_STATUS = member("ibv_wc", "status", 8, 4);

  static final int TRANSPORT_IB = assume("IBV_TRANSPORT_IB", 0);
  static final int TRANSPORT_IWARP = assume("IBV_TRANSPORT_IWARP", 1);
  static final int PORT_ACTIVE = assume("IBV_PORT_ACTIVE", 4);
  static final int ETHERNET = assume("IBV_LINK_LAYER_ETHERNET", 2);
  static final int GRH_REQUIRED = assume("IBV_QPF_GRH_REQUIRED", 1);
  static final int ATOMIC_NONE = assume("IBV_ATOMIC_NONE", 0);
  static final int MTU_256 = assume("IBV_MTU_256", 1);
  static final int MTU_4096 = assume("IBV_MTU_4096", 5);
  static final int LOCAL_WRITE = assume("IBV_ACCESS_LOCAL_WRITE", 1);
  static final int REMOTE_WRITE = assume("IBV_ACCESS_REMOTE_WRITE", 2);
  static final int REMOTE_READ = assume("IBV_ACCESS_REMOTE_READ", 4);
  static final int REMOTE_ATOMIC = assume("IBV_ACCESS_REMOTE_ATOMIC", 8);
  static final int RELAXED_ORDERING = assume("IBV_ACCESS_RELAXED_ORDERING", 1 << 20);
  static final int RELIABLE_CONNECTED = assume("IBV_QPT_RC", 2);
  static final int INIT = assume("IBV_QPS_INIT", 1);
  static final int READY_TO_RECEIVE = assume("IBV_QPS_RTR", 2);
  static final int READY_TO_SEND = assume("IBV_QPS_RTS", 3);
  static final int ERROR = assume("IBV_QPS_ERR", 6);
  static final int TO_ERROR = assume("IBV_QP_STATE", 0x1);
  static final int TO_INIT =
      assume("IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS", 0x39);
  static final int TO_RECEIVE =
      assume(
          "IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN"
              + " | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER",
          0x129181);
  static final int TO_SEND =
      assume(
          "IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN"
              + " | IBV_QP_MAX_QP_RD_ATOMIC",
          0x12e01);
  static final int WRITE = assume("IBV_WR_RDMA_WRITE", 0);
  static final int READ = assume("IBV_WR_RDMA_READ", 4);
  static final int COMPARE_SWAP = assume("IBV_WR_ATOMIC_CMP_AND_SWP", 5);
  static final int FETCH_ADD = assume("IBV_WR_ATOMIC_FETCH_AND_ADD", 6);
  static final int FENCE = assume("IBV_SEND_FENCE", 1);
  static final int SIGNALED = assume("IBV_SEND_SIGNALED", 2);
  static final int SUCCESS = assume("IBV_WC_SUCCESS", 0);
  static final int REMOTE_ACCESS_ERROR = assume("IBV_WC_REM_ACCESS_ERR", 10);
  static final int CQ_ERROR = assume("IBV_EVENT_CQ_ERR", 0);
  static final int DEVICE_FATAL = assume("IBV_EVENT_DEVICE_FATAL", 8);
  static final int PORT_ERROR = assume("IBV_EVENT_PORT_ERR", 10);

  private Abi() {}

  private static int assume(String expression, int value) {
    ASSUMED.put(expression, (long) value);
    return value;
  }

  private static int struct(String name, int size) {
    return assume("sizeof(struct " + name + ")", size);
  }

  private static Member member(String struct, String name, int offset, int size) {
    return new Member(
        assume("offsetof(struct " + struct + ", " + name + ")", offset),
        assume("sizeof(((struct " + struct + " *) 0)->" + name + ")", size));
  }
}
