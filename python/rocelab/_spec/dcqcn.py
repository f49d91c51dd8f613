from typing import Any, ClassVar, Literal

from .. import _core
from .base import Section
from .fields import Count, Number, Rate, Size, Time

_paper = _core.PaperDcqcn()
_connectx = _core.ConnectxDcqcn()
_ns3 = _core.Ns3Dcqcn()


class Dcqcn(Section):
    """The settings of one of the three machines that go by this name. Made by its presets."""

    _struct: ClassVar[type[Any]]

    @staticmethod
    def paper(**settings: Any) -> "PaperDcqcn":
        """As published by Zhu et al., with their defaults for 40G."""
        return PaperDcqcn(**settings)

    @staticmethod
    def connectx(**settings: Any) -> "ConnectxDcqcn":
        """As NVIDIA documents it, with the firmware's names and defaults."""
        return ConnectxDcqcn(**settings)

    @staticmethod
    def ns3(**settings: Any) -> "Ns3Dcqcn":
        """As the ns-3 RDMA simulator runs it, with its customary values for 100G."""
        return Ns3Dcqcn(**settings)

    def _check(self) -> None:
        if type(self) is Dcqcn:
            raise _core.InputError("use Dcqcn.paper(), Dcqcn.connectx() or Dcqcn.ns3()")
        self._fill(self._struct()).check()

    @classmethod
    def _hint(cls, key: str) -> str:
        for other in Dcqcn.__subclasses__():
            if key in other._hints:
                return f"it belongs to variant = {vars(other)['variant']!r}"
        return super()._hint(key)

    def _over(self, current: object) -> object:
        """These settings in place of `current`, which keeps the rest if it is the same machine."""
        return self._fill(current if isinstance(current, self._struct) else self._struct())


class PaperDcqcn(Dcqcn):
    _struct = _core.PaperDcqcn

    variant: Literal["paper"] = "paper"
    g: Number = _paper.g
    rai: Rate = _paper.rai
    rhai: Rate = _paper.rhai
    timer: Time = _paper.timer
    byte_counter: Size = _paper.byte_counter
    fast_recovery_steps: Count = _paper.fast_recovery_steps
    cnp_interval: Time = _paper.cnp_interval
    alpha_interval: Time = _paper.alpha_interval
    min_rate: Rate = _paper.min_rate


class ConnectxDcqcn(Dcqcn):
    _struct = _core.ConnectxDcqcn

    variant: Literal["connectx"] = "connectx"
    dce_tcp_g: Count = _connectx.dce_tcp_g
    dce_tcp_rtt: Time = _connectx.dce_tcp_rtt
    initial_alpha_value: Count = _connectx.initial_alpha_value
    rate_to_set_on_first_cnp: Rate = _connectx.rate_to_set_on_first_cnp
    rpg_gd: Count = _connectx.rpg_gd
    rpg_min_dec_fac: Count = _connectx.rpg_min_dec_fac
    rpg_min_rate: Rate = _connectx.rpg_min_rate
    rate_reduce_monitor_period: Time = _connectx.rate_reduce_monitor_period
    clamp_tgt_rate: bool = _connectx.clamp_tgt_rate
    clamp_tgt_rate_after_time_inc: bool = _connectx.clamp_tgt_rate_after_time_inc
    rpg_time_reset: Time = _connectx.rpg_time_reset
    rpg_byte_reset: Size = _connectx.rpg_byte_reset
    rpg_threshold: Count = _connectx.rpg_threshold
    rpg_ai_rate: Rate = _connectx.rpg_ai_rate
    rpg_hai_rate: Rate = _connectx.rpg_hai_rate
    rpg_max_rate: Rate = _connectx.rpg_max_rate
    min_time_between_cnps: Time = _connectx.min_time_between_cnps


class Ns3Dcqcn(Dcqcn):
    _struct = _core.Ns3Dcqcn

    variant: Literal["ns3"] = "ns3"
    ewma_gain: Number = _ns3.ewma_gain
    alpha_resume_interval: Time = _ns3.alpha_resume_interval
    rate_decrease_interval: Time = _ns3.rate_decrease_interval
    rp_timer: Time = _ns3.rp_timer
    fast_recovery_times: Count = _ns3.fast_recovery_times
    clamp_target_rate: bool = _ns3.clamp_target_rate
    rate_ai: Rate = _ns3.rate_ai
    rate_hai: Rate = _ns3.rate_hai
    min_rate: Rate = _ns3.min_rate


AnyDcqcn = ConnectxDcqcn | PaperDcqcn | Ns3Dcqcn
